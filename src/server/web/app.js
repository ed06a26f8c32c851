// Everything that a user wrote reaches the page as a text node, never as markup.
const main = document.querySelector("main");
const problem = document.querySelector("#problem");
let generation = 0;

function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child !== undefined && child !== false));
  return element;
}

async function call(method, path, body) {
  const response = await fetch(`dex/api/v1/${path}`, {
    method,
    headers: { Authorization: `Bearer ${sessionStorage.token}` },
    body: body === undefined || body instanceof Blob ? body : JSON.stringify(body),
  });
  if (response.status === 401) signOut();
  if (!response.ok) throw new Error((await response.json()).message);
  return response;
}

const get = async (path) => (await call("GET", path)).json();
const encode = (path) => path.split("/").map(encodeURIComponent).join("/");
const go = (path) => (location.hash === `#/${path}` ? render() : (location.hash = `#/${path}`));

async function guarded(action) {
  try {
    await action();
  } catch (error) {
    Object.assign(problem, { textContent: error.message, hidden: false });
  }
}

/** Runs `refresh` now, and then every second while it returns true and this view is showing. */
async function live(refresh) {
  const mine = generation;
  if (await refresh()) setTimeout(() => mine === generation && guarded(() => live(refresh)), 1000);
}

// Pieces

const link = (kind, name, text = name) => h("a", { href: `#/${kind}/${encodeURIComponent(name)}` }, String(text));
const status = (text) => h("span", { className: `status ${text}` }, text);
const when = (time) => time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const seconds = (count) => (count < 90 ? `${count.toFixed(1)} s` : `${(count / 60).toFixed(1)} min`);
const card = (heading, ...children) => h("section", {}, heading && h("h2", {}, heading), ...children);
const button = (text, action, className = "") => h("button", { className, onclick: () => guarded(action) }, text);
const title = (text, badge, ...actions) =>
  h("div", { className: "title" }, h("h1", {}, text), badge, h("div", { className: "actions" }, actions));

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}

function table(headings, rows, empty) {
  if (!rows.length) return h("p", { className: "soft" }, empty);
  const row = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, cell)));
  return h("table", {}, h("thead", {}, row("th", headings)), h("tbody", {}, rows.map((cells) => row("td", cells))));
}

function facts(pairs) {
  const shown = Object.entries(pairs).filter(([, value]) => value !== undefined && value.length !== 0);
  return h("dl", {}, shown.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

function field(text, name, { tag = "input", choices, ...properties } = {}) {
  const options = (choices ?? []).map((value) => h("option", { value }, value || "None"));
  return h("label", {}, text, h(choices ? "select" : tag, { name, ...properties }, options));
}

function form(action, submit, ...fields) {
  const send = h("button", {}, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    send.disabled = problem.hidden = true;
    await guarded(() => submit(new FormData(event.target)));
    send.disabled = false;
  };
  return h("form", { onsubmit }, fields, send);
}

function remover(path, name, afterwards) {
  return button("Delete", async () => confirm(`Delete ${name}?`) && (await call("DELETE", path)) && go(afterwards), "quiet");
}

const PHASES = { queued: "Queued", environment: "Environment", spark: "Spark" };

function timeBar(timings) {
  const part = (phase) => {
    const span = h("span", { className: phase, title: `${PHASES[phase]}: ${seconds(timings[phase])}` });
    span.style.flexGrow = 1000 * timings[phase];
    return span;
  };
  return timings && h("div", { className: "bar" }, Object.keys(PHASES).map(part));
}

/** A log that fetches only what is new, and keeps to the bottom unless the reader has scrolled up. */
function logView(path) {
  const decoder = new TextDecoder();
  const view = h("pre");
  let offset = 0;
  view.refresh = async () => {
    const bytes = await (await call("GET", `${path}offset=${offset}`)).arrayBuffer();
    const atBottom = view.scrollTop + view.clientHeight >= view.scrollHeight - 4;
    offset += bytes.byteLength;
    view.append(decoder.decode(bytes, { stream: true }));
    if (atBottom) view.scrollTop = view.scrollHeight;
  };
  return view;
}

/** An element that is rebuilt only when its data changes, so that a refresh does not disturb the reader. */
function region(build) {
  const element = h("div");
  let shown;
  element.show = (data) => {
    if (shown !== (shown = JSON.stringify(data))) element.replaceChildren(...[build(data)].flat().filter(Boolean));
  };
  return element;
}

// Views

const isActive = (run) => ["starting", "running"].includes(run.status);
const startRun = async (path) => go(`runs/${(await (await call("POST", path, {})).json()).id}`);

function runsTable(filter = "") {
  let limit = 50;
  const row = (run) => [
    link("runs", run.id, `#${run.id}`), link("jobs", run.job), status(run.status), run.user, when(run.started),
    run.ended && seconds((new Date(run.ended) - new Date(run.started)) / 1000), timeBar(run.timings),
  ];
  const runs = region(({ runs, meta }) => [
    table(["Run", "Job", "Status", "User", "Started", "Took", "Time"], runs.map(row), "No runs yet. Start one from a job."),
    meta.hasNext && limit < 1000 && button("Show more", () => (limit += 100), "quiet"),
  ]);
  const refresh = async () => runs.show(await get(`job-runs?orderby=id&orderasc=false&limit=${limit}${filter}`));
  guarded(() => live(async () => (await refresh(), true)));
  return runs;
}

function sparkFacts(spark, mounts) {
  const { file, args, conf, pythonEnvResourceName: environment, ...rest } = spark;
  return {
    File: file,
    Arguments: args.join(" "),
    Environment: environment && link("resources", environment),
    Mounts: mounts.map((mount) => h("div", {}, link("resources", mount.resourceName), ` at /app/mount/${mount.dirPrefix}`)),
    ...Object.fromEntries(Object.entries({ ...rest, ...conf }).map(([key, value]) => [key, [value].flat().join(", ")])),
  };
}

const views = {
  runs: async () => [title("Runs"), card(false, runsTable())],

  async run(id) {
    const logs = ["stdout", "stderr"].map((stream) => logView(`job-runs/${id}/logs?type=driver/${stream}&`));
    const legend = (timings) =>
      Object.entries(PHASES).map(([phase, name]) => h("span", {}, h("i", { className: phase }), `${name} ${seconds(timings[phase])}`));
    const head = region((run) => [
      title(`Run #${run.id}`, status(run.status),
        isActive(run) ? button("Kill", () => call("POST", `job-runs/${id}/kill`), "quiet") : button("Run again", () => startRun(`job-runs/${id}/rerun`))),
      card(false, facts({ Job: link("jobs", run.job), User: run.user, Started: when(run.started), Problem: run.message, ...sparkFacts(run.spark.spec, run.mounts) })),
      run.timings && card("Where the time went", timeBar(run.timings), h("div", { className: "legend" }, legend(run.timings))),
    ]);
    await live(async () => {
      const run = await get(`job-runs/${id}`);
      await Promise.all(logs.map((log) => log.refresh()));
      head.show(run);
      return isActive(run);
    });
    return [head, card("Output", logs[0]), card("Spark and envship", logs[1])];
  },

  async jobs() {
    const [{ jobs }, { resources }] = await Promise.all([get("jobs?limit=1000"), get("resources?limit=1000")]);
    const named = (type) => resources.filter((resource) => resource.type === type).map((resource) => resource.name);
    const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
    const create = async (data) => {
      const conf = Object.fromEntries(lines(data.get("conf")).map((line) => line.split(/=(.*)/s, 2)));
      await call("POST", "jobs", {
        name: data.get("name"),
        mounts: [{ resourceName: data.get("mount") }],
        spark: { file: data.get("file"), args: lines(data.get("args")), conf, pythonEnvResourceName: data.get("environment") },
      });
      go(`jobs/${data.get("name")}`);
    };
    const row = (job) => [link("jobs", job.name), job.spark.file, job.spark.pythonEnvResourceName, when(job.modified), button("Run", () => startRun(`jobs/${job.name}/run`))];
    return [
      title("Jobs"),
      card(false, table(["Name", "File", "Environment", "Changed", ""], jobs.map(row), "No jobs yet. Upload a script to a resource, then create one below.")),
      card("New job", form("Create job", create,
        field("Name", "name", { required: true }),
        field("Files", "mount", { choices: named("files"), required: true }),
        field("Application file", "file", { placeholder: "job.py", required: true }),
        field("Environment", "environment", { choices: ["", ...named("python-env")] }),
        field("Arguments, one on each line", "args", { tag: "textarea" }),
        field("Settings, key=value on each line", "conf", { tag: "textarea" }))),
    ];
  },

  async job(name) {
    const job = await get(`jobs/${name}`);
    const variables = Object.entries(job.defaultVariables).map((pair) => pair.join(" = ")).join("\n");
    return [
      title(job.name, false, remover(`jobs/${name}`, job.name, "jobs"), button("Run", () => startRun(`jobs/${name}/run`))),
      card("Configuration", facts({ ...sparkFacts(job.spark, job.mounts), Image: job.runtimeImageResourceName, Variables: variables })),
      card("Runs", runsTable(`&filter=job[eq]${name}`)),
    ];
  },

  async resources() {
    const { resources } = await get("resources?limit=1000");
    const row = (one) => [link("resources", one.name), one.type, status(one.status), String(one.fileCount), size(one.environmentBytes ?? one.sizeBytes), when(one.modified)];
    const create = async (data) => {
      await call("POST", "resources", { name: data.get("name"), type: data.get("type"), customRuntimeImage: { image: data.get("image") } });
      go(`resources/${data.get("name")}`);
    };
    return [
      title("Resources"),
      card(false, table(["Name", "Type", "Status", "Files", "Size", "Changed"], resources.map(row), "No resources yet. They hold files and environments that jobs share.")),
      card("New resource", form("Create resource", create,
        field("Name", "name", { required: true }),
        field("Type", "type", { choices: ["files", "python-env", "custom-runtime-image"] }),
        field("Image, for that type only", "image"))),
    ];
  },

  async resource(name) {
    const { type } = await get(`resources/${name}?includeFiles=false`);
    const log = logView(`resource-logs/${name}?`);
    const download = async (path) => {
      const href = URL.createObjectURL(await (await call("GET", `resources/${name}/${encode(path)}`)).blob());
      h("a", { href, download: path.split("/").pop() }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    };
    const fileRow = (file) => [
      file.path, size(file.sizeBytes), when(file.modified),
      [button("Download", () => download(file.path), "quiet"), " ", remover(`resources/${name}/${encode(file.path)}`, file.path, `resources/${name}`)],
    ];
    const head = region((one) => [
      title(one.name, status(one.status), remover(`resources/${name}`, one.name, "resources")),
      card(false, facts({ Type: type, Image: one.customRuntimeImage?.image, Python: one.python, Size: size(one.environmentBytes ?? one.sizeBytes), Changed: when(one.modified) })),
      type !== "custom-runtime-image" && card("Files", table(["Path", "Size", "Changed", ""], one.files.map(fileRow), type === "files" ? "No files yet." : "Upload a requirements.txt, and it is built.")),
      one.packages && card("Packages", table(["Package", "Version"], Object.entries(one.packages), "None")),
    ]);
    const upload = async (data) => {
      for (const file of data.getAll("files")) await call("PUT", `resources/${name}/${encode(file.name)}`, file);
      go(`resources/${name}`);
    };
    await live(async () => {
      const one = await get(`resources/${name}`);
      if (type === "python-env" && one.status !== "pending-build") await log.refresh();
      head.show(one);
      return one.wantsBuild;
    });
    return [
      head,
      type !== "custom-runtime-image" && card("Upload", form("Upload", upload, field("Files", "files", { type: "file", multiple: true, required: true }))),
      type === "python-env" && card("Build log", log),
    ];
  },
};

function signIn() {
  const enter = async (data) => {
    sessionStorage.token = data.get("token").trim();
    await get("user");
    render();
  };
  const hint = h("p", { className: "soft" }, "The admin's token is in the file admin-token, in the server's data folder.");
  return [h("section", { className: "sign-in" }, h("h1", {}, "Sign in"), hint, form("Sign in", enter, field("Token", "token", { type: "password", required: true })))];
}

function signOut() {
  delete sessionStorage.token;
  render();
}

function render() {
  const [, given, name] = location.hash.split("/");
  const kind = ["jobs", "resources"].includes(given) ? given : "runs";
  const mine = ++generation;
  problem.hidden = true;
  for (const element of document.querySelectorAll("nav, #sign-out")) element.hidden = !sessionStorage.token;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${kind}` ? "page" : null;
  guarded(async () => {
    const view = name ? () => views[kind.slice(0, -1)](encodeURIComponent(decodeURIComponent(name))) : views[kind];
    const content = sessionStorage.token ? await view() : signIn();
    if (mine === generation) main.replaceChildren(...content.filter(Boolean));
  });
}

document.querySelector("#sign-out").onclick = signOut;
addEventListener("hashchange", render);
render();
