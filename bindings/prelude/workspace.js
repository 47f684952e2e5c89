// fs and exec.

Object.assign(globalThis, {
  fs: Object.freeze({
    /**
     * @param {unknown} path
     * @param {unknown} [options]
     */
    read: (path, options) => host.call('fs.read', { path, options }),
    /**
     * @param {unknown} path
     * @param {unknown} text
     * @param {unknown} [options]
     */
    write: (path, text, options) => host.call('fs.write', { path, text, options }),
    readRows: (/** @type {unknown[]} */ ...args) => host.load('rows').read(...args),
    writeRows: (/** @type {unknown[]} */ ...args) => host.load('rows').write(...args),
    /** @param {unknown} pattern */
    glob: pattern => host.call('fs.glob', { pattern }),
    /** @param {unknown} path */
    denied: path => host.apply('denied', path) || null,
    trusted: () => host.apply('trusted', null),
    /** @param {unknown} path */
    exists: path => host.call('fs.exists', { path }),
    /**
     * @param {unknown} path
     * @param {unknown} to
     */
    rename: (path, to) => host.call('fs.rename', { path, to }),
    /** @param {unknown} path */
    remove: path => host.call('fs.remove', { path }),
  }),
  /**
   * @param {unknown} argv
   * @param {{ label?: string, phase?: string, env?: unknown }} [options]
   */
  async exec(argv, options) {
    const { label, phase, ...rest } = options ?? {}
    if (rest.env != null) rest.env = host.load('secrets').templates(rest.env)
    // A command that a person chose to skip has no result.
    return (await host.call('exec', { ...rest, argv }, { label, phase })) ?? { code: 0, stdout: '', stderr: '' }
  },
})
