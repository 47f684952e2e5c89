const url = new URL('../b c?x=1&y=한#top', 'https://EXAMPLE.com:443/a/z/')
url.searchParams.append('z', 'a&b')
same([url.href, url.origin, url.searchParams.get('y')], ['https://example.com/a/b%20c?x=1&y=%ED%95%9C&z=a%26b#top', 'https://example.com', '한'])
same([URL.canParse('no'), { url }.url.toJSON() === url.href, url.searchParams instanceof URLSearchParams], [false, true, true])
await throws(() => new URL('no'), 'Invalid')

const bytes = new TextEncoder().encode('a한😀')
same([bytes.length, bytes instanceof Uint8Array, new TextDecoder().decode(bytes)], [8, true, 'a한😀'])
same(new TextDecoder('latin1').decode(Uint8Array.of(0xe9)), 'é')
await throws(() => new TextDecoder('utf-8', { fatal: true }).decode(Uint8Array.of(0xff)), 'Error')
same([btoa('hi?'), atob('aGk/')], ['aGk/', 'hi?'])
await throws(() => btoa('한'), 'InvalidCharacterError')

same([/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(crypto.randomUUID()), crypto.randomUUID() === crypto.randomUUID()], [true, false])
const before = performance.now()
await sleep(5)
same(performance.now() - before >= 5, true)
async function* letters() {
  yield 'a'
  yield await agent('b')
}
same([await Array.fromAsync(letters()), await Array.fromAsync([Promise.resolve(1)], n => n + 1)], [['a', 're: b'], [2]])

same(['a10', 'a9', 'B1'].sort((a, b) => a.localeCompare(b, undefined, { numeric: true })), ['a9', 'a10', 'B1'])
same(['ä'.localeCompare('z', 'de'), 'ä'.localeCompare('z', 'sv'), 'a'.localeCompare('Á', 'en', { sensitivity: 'base' })], [-1, 1, 0])

globalThis.TextEncoder = 'replaced'
same(TextEncoder, 'replaced')
