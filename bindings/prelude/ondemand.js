// The globals whose code is in ondemand/. It is compiled at first use, so that other scripts start no slower.

/**
 * @param {object} owner
 * @param {string} file
 * @param {string[]} names
 */
function offer(owner, file, names) {
  for (const name of names) {
    /** @param {unknown} value */
    const set = value => Object.defineProperty(owner, name, { value, writable: true })[/** @type {never} */ (name)]
    const get = () => {
      // A polyfill looks for a native version as it loads.
      const value = host.load(file)[name]
      return value && set(value)
    }
    Object.defineProperty(owner, name, { get, set, configurable: true, enumerable: owner === globalThis })
  }
}

offer(globalThis, 'review', ['reviewLoop'])
offer(globalThis, 'sessions', ['session'])
offer(globalThis, 'worktrees', ['worktree'])
offer(globalThis, 'url.min', ['URL', 'URLSearchParams'])
offer(globalThis, 'text.min', ['TextDecoder', 'TextEncoder'])
offer(globalThis, 'fetch', ['fetch'])
offer(globalThis, 'run', ['currentRun'])
offer(globalThis, 'secrets', ['secret'])
offer(globalThis, 'web', ['atob', 'btoa', 'crypto', 'performance', 'structuredClone'])
offer(Array, 'web', ['fromAsync'])

/** @type {[any, string[]][]} */
const localeMethods = [
  [Number.prototype, ['toLocaleString']],
  [BigInt.prototype, ['toLocaleString']],
  [Array.prototype, ['toLocaleString']],
  [Date.prototype, ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString']],
  [String.prototype, ['localeCompare', 'toLocaleLowerCase', 'toLocaleUpperCase']],
]
for (const [prototype, names] of localeMethods) {
  for (const name of names) {
    const builtIn = prototype[name]
    /** @param {unknown[]} args */
    prototype[name] = function (...args) {
      return host.load('locale').call(name, builtIn, this, args)
    }
  }
}

// The bundler's `for await` looks for this symbol, which the engine lacks.
Reflect.set(Symbol, 'asyncIterator', Symbol.for('Symbol.asyncIterator'))
