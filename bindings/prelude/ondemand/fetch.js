// fetch: one journalled HTTP request, with as much of the web's Response as text needs.

// A person's answer holds for what the script has read of a response. The rest, such as a request's ID in a header,
// can differ each time.

/** @typedef {<T>(part: string, value: T) => T} Observe Reports a part that the script reads, and gives its value. */

class Headers {
  #values
  #observe

  /**
   * @param {Record<string, string>} values
   * @param {Observe} observe
   */
  constructor(values, observe) {
    this.#values = new Map(Object.entries(values))
    this.#observe = observe
  }
  #all() {
    return new Map(this.#observe('headers', [...this.#values]))
  }
  /** @param {string} name */
  get(name) {
    return this.#observe(name.toLowerCase(), this.#values.get(name.toLowerCase()) ?? null)
  }
  /** @param {string} name */
  has(name) {
    return this.#observe(`has ${name.toLowerCase()}`, this.#values.has(name.toLowerCase()))
  }
  get size() {
    return this.#all().size
  }
  entries() {
    return this.#all().entries()
  }
  keys() {
    return this.#all().keys()
  }
  values() {
    return this.#all().values()
  }
  /** @param {(value: string, name: string) => void} visit */
  forEach(visit) {
    this.#all().forEach(visit)
  }
  [Symbol.iterator]() {
    return this.entries()
  }
  toJSON() {
    return Object.fromEntries(this.#all())
  }
}

class Response {
  #body
  #observe

  /**
   * @param {{ status: number, statusText: string, url?: string, headers?: Record<string, string>, body?: string }} result
   * @param {Observe} observe
   */
  constructor({ status, statusText, url = '', headers = {}, body }, observe) {
    this.ok = status >= 200 && status < 300
    this.status = observe('status', status)
    this.statusText = statusText
    Object.defineProperty(this, 'url', { enumerable: true, get: () => observe('url', url) })
    this.headers = new Headers(headers, observe)
    this.#body = body
    this.#observe = observe
  }

  async text() {
    if (this.#body !== undefined) return this.#observe('body', this.#body)
    throw new TypeError(
      `fetch: the response is ${this.headers.get('content-type') ?? 'binary'}, not text; save it with exec and curl`,
    )
  }

  async json() {
    const text = await this.text()
    try {
      return JSON.parse(text)
    } catch {
      throw new SyntaxError(`fetch: the response, with status ${this.status}, is not JSON: ${JSON.stringify(text.slice(0, 200))}`)
    }
  }
}

/** What a request gives when it is not sent: offline, in a dry run, or because a person chose to skip it. */
const skipped = { status: 200, statusText: 'Skipped', body: '{}' }

/**
 * @param {unknown} url
 * @param {Record<string, any>} [options]
 */
provided.fetch = async (url, options) => {
  const { label, phase, ...input } = options ?? {}
  const { template, templates } = host.load('secrets')
  if (url instanceof Promise) throw new TypeError('fetch: the URL is a promise; is an await missing?')
  input.url = template(url)
  const { headers, body } = input
  if (headers != null) {
    input.headers = templates(typeof headers === 'object' && Symbol.iterator in headers ? Object.fromEntries(headers) : headers)
  }
  if (body != null && typeof body !== 'string') {
    if (!(body instanceof URLSearchParams)) {
      throw new TypeError(
        'fetch: body must be text or URLSearchParams; for JSON, pass JSON.stringify(value) and a Content-Type header',
      )
    }
    input.body = String(body)
    input.form = true
  }
  const result = await host.call('fetch', input, { label, phase })
  /** @type {Observe} */
  const observe = (part, value) => {
    host.observe(JSON.stringify([input.url, part, value]))
    return value
  }
  return new Response(result ?? skipped, observe)
}
