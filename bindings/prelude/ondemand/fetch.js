// fetch: one journalled HTTP request, with as much of the web's Response as text needs.

/** @extends {Map<string, any>} */
class Headers extends Map {
  /** @param {string} name */
  get(name) {
    return super.get(name.toLowerCase()) ?? null
  }
  /** @param {string} name */
  has(name) {
    return super.has(name.toLowerCase())
  }
}

class Response {
  #body

  /** @param {{ status: number, statusText: string, url?: string, headers?: Record<string, string>, body?: string }} result */
  constructor({ status, statusText, url = '', headers = {}, body }) {
    this.ok = status >= 200 && status < 300
    this.status = status
    this.statusText = statusText
    this.url = url
    this.headers = new Headers(Object.entries(headers))
    this.#body = body
  }

  async text() {
    if (this.#body !== undefined) return this.#body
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
  return new Response((await host.call('fetch', input, { label, phase })) ?? skipped)
}
