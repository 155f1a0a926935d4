const SHELL = /^(?:.*\/)?(?:ba|da|a|k|z)?sh$/;
const KEYWORDS = /^(?:(?:if|then|else|elif|while|until|do|exec|time|!)\s+|\w+=\S*\s*)*/;
/** After one of these, a word may be a function from another file, lie on another path, or be plain text. */
const UNKNOWABLE = /<<|\bPATH=|(?:^|[\s;&|])(?:\.|source|cd|eval)\s/m;

/** The script of `sh -c SCRIPT`, or of a like command. */
export function scriptOf([program = "", ...rest]: readonly string[]): string | undefined {
  const at = SHELL.test(program) ? rest.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word)) : -1;
  return at < 0 ? undefined : rest[at + 1];
}

/** The script less its comments, and with `_?` for what is quoted. A substitution in quotes has quotes of its own. */
function withoutQuoted(script: string): string {
  const open: string[] = [];
  let bare = "";
  const [inQuotes, inCode] = [/\\.|\$\(|./sy, /\\.|'[^']*'|(?<=^|\s)#[^\n]*|./sy];
  for (let at = 0; at < script.length; ) {
    const isText = open.at(-1) === '"';
    const tokens = isText ? inQuotes : inCode;
    tokens.lastIndex = at;
    const token = tokens.exec(script)?.[0] ?? " ";
    at += token.length;
    if (open.length === 0) bare += token === "\\\n" || /^#./.test(token) ? " " : /^["'\\]/.test(token) ? "_?" : token;
    if (token === (isText ? '"' : ")")) open.pop();
    else if (isText ? token === "$(" : token === '"' || (token === "(" && open.length > 0)) open.push(token);
  }
  return bare;
}

/** The programs that a command surely needs: its first word, and of a script those that plainly begin a command. */
export function programsOf(command: readonly string[]): readonly string[] {
  const script = scriptOf(command) ?? "";
  const bare = withoutQuoted(script)
    .replace(/\$\{[^}]*\}|\$\(PAWL_\w+\)|\$?\(\(.*?\)\)|\[\[.*?\]\]/gs, "_?")
    .replace(/(?<=\bin\s|;;)\s*\(?[^\s;()][^;()\n]*\)/g, "\n")
    .replace(/\w+=\([^)]*\)|[<>]&\S+/g, "_?");
  const isItsOwn = (word: string): boolean =>
    [`${word}()`, `${word} ()`, ...["function", "command -v", "which", "type"].map((test) => `${test} ${word}`)].some(
      (text) => script.includes(text),
    );
  const words = (bare.split(UNKNOWABLE, 1)[0] ?? "")
    .split(/[;&|\n({]/)
    .flatMap((one) => /^[\w./-]+(?=[\s)]|$)/.exec(one.trim().replace(KEYWORDS, ""))?.[0] ?? [])
    .filter((word) => !isItsOwn(word) && !/^(if|then|else|fi|do|done|for|case|esac|function)$/.test(word));
  return [...new Set([...command.slice(0, 1), ...words])];
}
