// node:path, with forward slashes on every system. The bundler declares workspace, which stands for the current folder.

export const sep = '/'
export const delimiter = ':'

/**
 * Returns the start that makes a path absolute, or ''.
 * @param {unknown} path
 */
function rootOf(path) {
  if (typeof path !== 'string') throw new TypeError(`node:path: a path must be a string, not ${typeof path}`)
  return (workspace.startsWith('/') ? /^\// : /^([a-z]:)?\//i).exec(path)?.[0] ?? ''
}

/** @param {string} path */
const partsOf = path => path.split('/').filter(Boolean)

/** @param {string} path */
export const isAbsolute = path => rootOf(path) !== ''

/** @param {string} path */
export function normalize(path) {
  const root = rootOf(path)
  /** @type {string[]} */
  const kept = []
  for (const part of partsOf(path.slice(root.length))) {
    if (part === '..' && kept.length && kept.at(-1) !== '..') kept.pop()
    else if (part !== '.' && !(part === '..' && root)) kept.push(part)
  }
  const normal = root + kept.join('/') || '.'
  return path.endsWith('/') && normal !== root ? `${normal}/` : normal
}

/** @param {string[]} paths */
export const join = (...paths) => normalize(paths.filter(path => rootOf(path) || path).join('/'))

/** @param {string[]} paths */
export function resolve(...paths) {
  const all = [workspace, ...paths]
  return join(...all.slice(all.findLastIndex(isAbsolute)), '.')
}

/**
 * @param {string} from
 * @param {string} to
 */
export function relative(from, to) {
  const [start, end] = [from, to].map(path => partsOf(resolve(path)))
  let shared = 0
  while (shared < start.length && start[shared] === end[shared]) shared++
  return [...start.slice(shared).fill('..'), ...end.slice(shared)].join('/')
}

/** @param {string} path */
export function parse(path) {
  const root = rootOf(path)
  const rest = path.slice(root.length).replace(/\/+$/, '')
  const slash = rest.lastIndexOf('/')
  const base = rest.slice(slash + 1)
  const ext = base.lastIndexOf('.') > 0 && base !== '..' ? base.slice(base.lastIndexOf('.')) : ''
  return { root, dir: root + rest.slice(0, Math.max(slash, 0)), base, ext, name: base.slice(0, base.length - ext.length) }
}

/** @param {Partial<ReturnType<typeof parse>>} parts */
export function format({ root = '', dir, base, name = '', ext = '' }) {
  const file = base || name + ext.replace(/^[^.]/, '.$&')
  return !dir || dir === root ? root + file : `${dir}/${file}`
}

/** @param {string} path */
export const dirname = path => parse(path).dir || '.'

/** @param {string} path */
export const extname = path => parse(path).ext

/**
 * @param {string} path
 * @param {string} [suffix]
 */
export function basename(path, suffix) {
  const { base } = parse(path)
  const cut = typeof suffix === 'string' && base.endsWith(suffix) && (base !== suffix || path === suffix)
  return cut ? base.slice(0, base.length - suffix.length) : base
}

export const posix = { sep, delimiter, isAbsolute, normalize, join, resolve, relative, parse, format, dirname, extname, basename }

export default { ...posix, posix }
