import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

/** A copy of a project, under git. */
export class Repository {
  readonly folder = mkdtempSync(path.join(tmpdir(), "millrace-project-"));

  /** `without` names the workflows to leave out. */
  constructor(source: string, without: string[] = []) {
    cpSync(source, this.folder, { recursive: true, filter: (file) => !without.includes(path.basename(file)) });
    // The copy of a read-only project is read-only too.
    execFileSync("chmod", ["-R", "u+w", this.folder]);
    writeFileSync(path.join(this.folder, ".gitignore"), "local.settings.json\n");
    this.git("init", "--initial-branch=main");
    this.commit();
  }

  git(...command: string[]): string {
    const settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
    return execFileSync("git", [...settings, ...command], { cwd: this.folder, env, encoding: "utf8", stdio: "pipe" });
  }

  commit(): void {
    this.git("add", "--all");
    this.git("commit", "--message=Save");
  }

  read(file: string): string {
    return readFileSync(path.join(this.folder, file), "utf8");
  }

  /** Changes a file as an editor would. */
  edit(file: string, change: (text: string) => string): void {
    writeFileSync(path.join(this.folder, file), change(this.read(file)));
  }

  /** Each file that differs from the last commit, such as `M host.json`. */
  status(): string[] {
    this.git("add", "--all");
    return this.git("diff", "--cached", "--name-status").replaceAll("\t", " ").split("\n").filter(Boolean);
  }

  /** Every line of the difference that says what changed, a file's mode and a missing final newline included. */
  difference(): string[] {
    const lines = this.git("diff", "HEAD", "--unified=0").split("\n");
    return lines.filter((line) => line && !/^(diff|index|---|\+\+\+|@@) /.test(line));
  }

  remove(): void {
    rmSync(this.folder, { recursive: true });
  }
}
