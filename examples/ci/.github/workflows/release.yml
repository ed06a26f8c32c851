# Builds each commit once, tries that build in staging, and promotes the very same bytes.
# Run `envship lock` and commit its pylock.toml first: --locked fails without it.
name: release
on:
  push:
    branches: [main]
concurrency: release
env:
  STAGING: s3://example-staging/envship
  PRODUCTION: s3://example-production/envship
jobs:
  stage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install envship
        run: pipx install "${{ vars.ENVSHIP_WHEEL }}"
      - name: Test in the environment that will be shipped
        run: envship exec --locked -- pytest
      - name: Publish
        run: envship publish --locked --store "$STAGING" --tag daily:staging --exclude tests daily.py
      - name: Try the release
        run: envship submit --store "$STAGING" --release daily:staging DE
  promote:
    needs: stage
    runs-on: ubuntu-latest
    environment: production
    steps:
      - name: Install envship
        run: pipx install "${{ vars.ENVSHIP_WHEEL }}"
      - name: Promote, with no checkout
        run: envship release tag --store "$STAGING" --to-store "$PRODUCTION" daily:staging daily:prod
