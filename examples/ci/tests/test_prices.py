from shop.prices import gross


def test_germany():
    assert gross(100.0, "DE") == 119.0
