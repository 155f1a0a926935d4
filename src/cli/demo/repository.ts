import { execFile } from "node:child_process";
import { mkdir, mkdtemp, readdir, readFile, writeFile } from "node:fs/promises";
import { devNull, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { Failure, messageOf } from "../../api/failure.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../reconcile/index.ts";

/** A real git repository, made for a demo. */
export class DemoRepository {
  readonly settings: Settings;

  private constructor(folder: string) {
    this.settings = { ...DEFAULT_SETTINGS, repo: folder, cacheDir: join(folder, ".git", "pawl"), simulate: true };
  }

  static async create(folder: string | undefined): Promise<DemoRepository> {
    const repository = new DemoRepository(await emptyFolder(folder));
    await repository.git("init", "--quiet");
    await repository.git("symbolic-ref", "HEAD", "refs/heads/main");
    return repository;
  }

  async add(files: Readonly<Record<string, string>>): Promise<void> {
    for (const [name, text] of Object.entries(files)) {
      const path = join(this.settings.repo, name);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, text.replace(/^# yaml-language-server.*\r?\n/, ""));
    }
  }

  async setImage(file: string, image: string): Promise<void> {
    const text = await readFile(join(this.settings.repo, file), "utf8");
    await this.add({ [file]: text.replace(/image: \S+/, `image: ${image}`) });
  }

  async commit(subject: string): Promise<void> {
    await this.git("add", "--all");
    await this.git("commit", "--message", subject);
  }

  /** Free of the user's configuration, whose hooks or signing would stop a commit, and of any enclosing repository. */
  async git(...args: readonly string[]): Promise<void> {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_"));
    const env = { ...Object.fromEntries(inherited), GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
    const identity = ["-c", "user.name=pawl demo", "-c", "user.email=demo@example.com"];
    try {
      await promisify(execFile)("git", [...identity, ...args], { cwd: this.settings.repo, env });
    } catch (error) {
      throw new Failure(`The demo needs git, and \`git ${args[0]}\` failed: ${messageOf(error)}`, { cause: error });
    }
  }
}

async function emptyFolder(given: string | undefined): Promise<string> {
  let folder: string;
  try {
    folder = given === undefined ? await mkdtemp(join(tmpdir(), "pawl-demo-")) : resolve(given);
    await mkdir(folder, { recursive: true });
  } catch (error) {
    throw new Failure(`The demo's folder cannot be made: ${messageOf(error)}`);
  }
  if ((await readdir(folder)).length > 0) throw new Failure(`${given} is not empty. Name an empty or new folder.`);
  return folder;
}
