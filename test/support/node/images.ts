import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { withLock } from "../lock.ts";
import { cached, install, MissingTools, onPath } from "../tools.ts";

const run = promisify(execFile);

/** An image made on this machine, since none can be pulled. Its layers come in the order of these fields. */
export interface Image {
  names: string[];
  /** A minimal Debian 12 with these packages. Left out, the image has no shell and no C library. */
  debian?: string[];
  /** Packages of conda-forge. They keep this machine's path, and their programs end the image's PATH. */
  conda?: string[];
  /** Executable files, by path. */
  files?: Record<string, string>;
  /** Adds anything else under the image's root. */
  fill?(root: string): unknown;
  /** Folders to add to PATH. */
  path?: string[];
  /** As in the OCI image specification: `Entrypoint`, `Cmd`, `User`, `WorkingDir`, `Env`. */
  config: { Env?: string[]; [field: string]: unknown };
}

export const SANDBOX_IMAGE = "localhost/sandbox:1";

export const BUSYBOX: Image = {
  names: [SANDBOX_IMAGE, "busybox:1.36", "busybox:1.37"],
  async fill(root) {
    fs.cpSync(onPath("busybox"), join(root, "bin/busybox"), { dereference: true });
    const applets = (await run(onPath("busybox"), ["--list"])).stdout.trim().split("\n");
    for (const applet of applets) if (applet !== "busybox") fs.symlinkSync("busybox", join(root, "bin", applet));
  },
  config: { Cmd: ["sleep", "365d"] },
};

/** Gives the image to each Node of the cluster in `dir`. */
export async function loadImage(dir: string, image: Image): Promise<void> {
  await Promise.all(fs.readdirSync(join(dir, "nodes")).map((node) => loadImageOn(join(dir, "nodes", node), image)));
}

/** Gives the image to the Node whose files are in `dir`, unless that has it. */
export async function loadImageOn(dir: string, image: Image): Promise<void> {
  const key = createHash("sha256")
    .update(JSON.stringify(image) + image.fill)
    .digest("hex");
  const work = join(dir, `image-${key.slice(0, 12)}`);
  await withLock(`${work}.lock`, async () => {
    if (fs.existsSync(`${work}.loaded`)) return;
    fs.rmSync(work, { recursive: true, force: true });
    const ctr = ["--address", join(dir, "containerd.sock"), "-n", "k8s.io"];
    await run("ctr", [...ctr, "images", "import", await archive(work, image)]);
    fs.rmSync(work, { recursive: true });
    fs.writeFileSync(`${work}.loaded`, "");
  });
}

async function archive(work: string, image: Image): Promise<string> {
  const { names, debian, conda, files = {}, fill, config } = image;
  const root = join(work, "root");
  fs.mkdirSync(root, { recursive: true });
  const path = ["/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", ...(image.path ?? [])];
  if (debian) fs.symlinkSync(await debianLayer(debian), join(work, "debian.tar"));
  if (conda) {
    const prefix = await install(conda);
    // With the folders above it open to every user, whatever they are here.
    fs.mkdirSync(join(root, prefix), { recursive: true });
    await run("tar", ["-cf", join(work, "conda.tar"), "-C", "/", prefix.slice(1)]);
    path.push(join(prefix, "bin"));
  }
  for (const [file, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(root, file)), { recursive: true });
    fs.writeFileSync(join(root, file), text, { mode: 0o755 });
  }
  await fill?.(root);
  await run("tar", ["-cf", join(work, "own.tar"), "-C", root, "."]);

  const layers = [debian && "debian.tar", conda && "conda.tar", "own.tar"].filter(Boolean);
  const documents = {
    "config.json": {
      os: "linux",
      architecture: process.arch === "x64" ? "amd64" : process.arch,
      config: { ...config, Env: [...(config.Env ?? []), `PATH=${path.join(":")}`] },
      rootfs: { type: "layers", diff_ids: await Promise.all(layers.map((layer) => digestOf(join(work, layer)))) },
    },
    "manifest.json": [{ Config: "config.json", RepoTags: names, Layers: layers }],
  };
  for (const [file, content] of Object.entries(documents)) fs.writeFileSync(join(work, file), JSON.stringify(content));
  await run("tar", ["-chf", "image.tar", ...Object.keys(documents), ...layers], { cwd: work });
  return join(work, "image.tar");
}

async function debianLayer(packages: string[]): Promise<string> {
  const folder = await cached(["debian", ...packages], async (folder) => {
    if (!onPath("mmdebstrap")) throw new MissingTools("Not installed: mmdebstrap.");
    console.error(`Building Debian with ${packages.join(", ") || "nothing more"} in ${folder}`);
    fs.mkdirSync(folder);
    const options = ["--quiet", "--variant=essential", "--dpkgopt=path-exclude=/usr/share/doc/*"];
    await run("mmdebstrap", [...options, ...packages.map((name) => `--include=${name}`), "bookworm", "layer.tar"], {
      cwd: folder,
    });
  });
  return join(folder, "layer.tar");
}

async function digestOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(fs.createReadStream(path), hash);
  return `sha256:${hash.digest("hex")}`;
}
