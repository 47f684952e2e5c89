// The engine asks Go for whatever size these built-ins are given, and Go ends the process if it cannot have it.

const largest = 2 ** 29

/**
 * @param {string} name
 * @param {number} size
 */
function checkSize(name, size) {
  if (size > largest) throw new RangeError(`${name} would take too much memory: ${size} is over the limit of ${largest}`)
}

for (const name of /** @type {const} */ (['repeat', 'padStart', 'padEnd'])) {
  const builtIn = String.prototype[name]
  /**
   * @param {number} count
   * @param {string} [filler]
   */
  String.prototype[name] = function (count, filler) {
    checkSize(name, name === 'repeat' ? count * String(this).length : count)
    return Reflect.apply(builtIn, this, [count, filler])
  }
}

const elements = [
  'Int8',
  'Uint8',
  'Uint8Clamped',
  'Int16',
  'Uint16',
  'Int32',
  'Uint32',
  'Float32',
  'Float64',
  'BigInt64',
  'BigUint64',
]
for (const name of ['ArrayBuffer', ...elements.map(element => `${element}Array`)]) {
  const builtIn = Reflect.get(globalThis, name)
  /** @param {any[]} args */
  function Bounded(...args) {
    checkSize(name, Number(args[0]?.length ?? args[0]) || 0)
    return Reflect.construct(builtIn, args, new.target)
  }
  // Packages tell a typed array's kind by its constructor, or by that one's name.
  Bounded.prototype = builtIn.prototype
  Bounded.prototype.constructor = Object.defineProperty(Bounded, 'name', { value: name })
  Reflect.set(globalThis, name, Object.setPrototypeOf(Bounded, builtIn))
}
