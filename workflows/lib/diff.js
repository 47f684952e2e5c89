// Reads unified diffs, and says which of their files no model is to be sent.

/**
 * @typedef {object} FileDiff
 * @property {string} path The new name, or the old one of a deleted file. It is empty if the diff names none.
 * @property {string} from The old name.
 * @property {string} text Its part of the diff, without blob IDs and encoded binary content.
 * @property {Map<number, string>} lines The lines of the new file that the diff shows, by number.
 * @property {number[]} added The numbers of those that it adds.
 * @property {boolean} binary
 */

/** @type {Record<string, string>} */
const escapes = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }

/**
 * Decodes a name that git has put in quotes, or followed with a tab.
 * @param {string} name
 */
function unquote(name) {
  const quoted = /^"(.*)"/.exec(name)
  if (!quoted) return name.split('\t')[0]
  return quoted[1].replace(/(?:\\[0-7]{3})+|\\(.)/g, (octal, letter) => {
    if (letter) return escapes[letter] ?? letter
    const bytes = octal.split('\\').slice(1)
    return new TextDecoder().decode(new Uint8Array(bytes.map(byte => Number.parseInt(byte, 8))))
  })
}

/** @param {string} name */
const withoutSide = name => unquote(name).replace(/^[abciow]\//, '')

/**
 * Takes in what a line before a file's first hunk says of it.
 * @param {FileDiff} file
 * @param {string} line
 */
function readHeader(file, line) {
  const [, mark, name] = /^(diff --git|---|\+\+\+|(?:rename|copy) (?:from|to)) (.*)/.exec(line) ?? []
  file.binary ||= /^(Binary files |GIT binary patch)/.test(line)
  if (!mark || unquote(name) === '/dev/null') return
  // The two names of the first line can be told apart only if they are equal. If not, later lines give them.
  if (mark === 'diff --git') file.path = file.from = withoutSide(name.slice(0, (name.length - 1) / 2))
  else if (mark === '---') file.path = file.from = withoutSide(name)
  else if (mark === '+++') file.path = withoutSide(name)
  else if (mark.endsWith('from')) file.from = unquote(name)
  else file.path = unquote(name)
}

/**
 * Splits a diff into its files. `before` is what comes ahead of the first, such as a commit's message.
 * @param {string} diff
 */
export function parseDiff(diff) {
  /** @type {() => FileDiff & { kept: string[], inBody: boolean }} */
  const newFile = () => ({ path: '', from: '', text: '', lines: new Map(), added: [], binary: false, kept: [], inBody: false })
  const preamble = newFile()
  const files = []
  let file = preamble
  let number = 0
  let oldLeft = 0
  let newLeft = 0
  const all = diff.replace(/\r?\n$/, '').split(/\r?\n/)
  for (const [i, line] of all.entries()) {
    // Inside a hunk, a line of code may look like a header.
    if (oldLeft + newLeft > 0 && /^([-+ \\]|$)/.test(line)) {
      if (!/^[+\\]/.test(line)) oldLeft--
      if (line.startsWith('+')) file.added.push(number)
      if (!/^[-\\]/.test(line)) {
        newLeft--
        file.lines.set(number++, line.slice(1))
      }
      file.kept.push(line)
      continue
    }
    const startsPlainDiff = line.startsWith('--- ') && all[i + 1]?.startsWith('+++ ') && (file === preamble || file.inBody)
    if (line.startsWith('diff --git ') || startsPlainDiff) {
      file = newFile()
      files.push(file)
    }
    const hunk = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line)
    oldLeft = hunk ? Number(hunk[1] ?? 1) : 0
    newLeft = hunk ? Number(hunk[3] ?? 1) : 0
    number = Number(hunk?.[2])
    file.inBody ||= hunk !== null
    if (!file.inBody && file !== preamble) readHeader(file, line)
    if (!file.binary && !/^index [0-9a-f]+\.\./.test(line)) file.kept.push(line)
  }
  /** @type {(file: typeof preamble) => FileDiff} */
  const finish = ({ path, from, lines, added, binary, kept }) => {
    const text = [...kept, ...(binary ? ['The file is not UTF-8 text.'] : [])].join('\n')
    return { path, from: from || path, lines, added, binary, text }
  }
  if (files.length) return { before: finish(preamble).text.trim(), files: files.map(finish) }
  return { before: '', files: diff.trim() ? [finish(preamble)] : [] }
}

/**
 * Lists the lines that a diff adds, as in "28, 31-33". A model would have to count them from the header of each hunk.
 * @param {FileDiff} file
 */
export function addedLines({ added }) {
  const starts = added.filter((number, i) => added[i - 1] !== number - 1)
  const ends = added.filter((number, i) => added[i + 1] !== number + 1)
  return starts.map((start, i) => (start === ends[i] ? start : `${start}-${ends[i]}`)).join(', ')
}

const lockFile =
  /(^|\/)([^/]+\.lock[b]?|[^/]+\.lockfile|[^/]+[-.]lock\.(json|ya?ml|hcl)|npm-shrinkwrap\.json|go(\.work)?\.sum|Package\.resolved)$/
const vendored = /(^|\/)(vendor|node_modules|third[-_]party|bower_components|Pods|\.yarn)\//
const generated = /(\.min\.(js|css)|\.(js|css)\.map|\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?|\.(g|freezed)\.dart|\.generated\.\w+)$/
const secret = /(^|\/)\.env(\.(?!(.*\.)?(example|sample|template|dist)$)[^/]*)?(\/|$)/i

/** What a generator writes at the top of a file, in a form that both JavaScript and `git grep -E` take. */
export const generatedMark = '^[^A-Za-z]*([A-Za-z ]*[Gg]enerated .*DO NOT EDIT|@generated)'
/** The lines of a file in which that mark counts. */
export const topLines = 10

/**
 * Says why a file must never reach a model, if it must not.
 * @param {{ path: string, from: string }} file
 * @param {string} [folder] The workspace's path in the repository, if the file's names start at the repository's top.
 */
export function whyWithheld({ path, from }, folder = '') {
  const names = [path, from].filter(name => name)
  if (names.some(name => secret.test(name))) return 'holds secrets'
  const up = folder.replace(/[^/]+/g, '..')
  const rule = names.map(name => fs.denied(name.startsWith(folder) ? name.slice(folder.length) : up + name)).find(found => found)
  return rule ? `denied by ${rule}` : undefined
}

/**
 * Says by its name why a file is not worth a review, if it is not.
 * @param {string} path
 */
export function whyNotWritten(path) {
  if (lockFile.test(path)) return 'lock file'
  if (vendored.test(path)) return 'vendored'
  return generated.test(path) ? 'generated' : undefined
}

/**
 * Says by its diff why a file is not worth a review. A change cannot hide a file that was there by adding the mark to it.
 * @param {FileDiff} file
 */
export function whyNotReadable({ binary, lines, text }, mayBeGenerated = true) {
  if (binary || text.includes('\0')) return 'binary'
  if (!mayBeGenerated) return undefined
  const isNew = /^(--- \/dev\/null|new file mode)/m.test(text)
  const mark = [...lines].find(([number, line]) => number <= topLines && new RegExp(generatedMark).test(line))?.[1]
  return mark !== undefined && (isNew || text.includes(`\n ${mark}`)) ? 'generated' : undefined
}

/**
 * Packs files into texts of a limited length. A longer file is cut between lines, and each piece has its first line.
 * @param {FileDiff[]} files
 * @param {number} longest
 */
export function piecesOf(files, longest) {
  /** @type {{ files: FileDiff[], text: string }[]} */
  const pieces = []
  for (const file of files) {
    const header = file.text.slice(0, file.text.indexOf('\n') + 1).slice(0, 1000)
    let rest = `${file.text}\n`
    while (rest.length > longest) {
      const lineEnd = rest.lastIndexOf('\n', longest) + 1
      const end = lineEnd > 2000 ? lineEnd : longest
      pieces.push({ files: [file], text: rest.slice(0, end) })
      rest = header + rest.slice(end)
    }
    const last = pieces.at(-1)
    if (last && last.text.length + rest.length <= longest && !last.files.includes(file)) {
      last.files.push(file)
      last.text += rest
    } else pieces.push({ files: [file], text: rest })
  }
  return pieces
}
