// The methods that take a locale. The engine has no Intl, and its own versions ignore their arguments in silence.

/**
 * @param {string} name
 * @param {string[]} ignored
 * @param {string} advice
 */
function warn(name, ignored, advice) {
  if (ignored.length) host.log('notice', `${name} ignores ${ignored.join(' and ')}, because workflows have no Intl; ${advice}`)
}

/**
 * @param {any} options
 * @param {string[]} supported
 */
const otherOptions = (options, supported) =>
  Object.keys(options ?? {})
    .filter(key => options[key] !== undefined && !supported.includes(key))
    .map(key => `the option ${key}`)

/** @param {any} locales */
const firstLocale = locales => String([locales].flat()[0] ?? '')

/**
 * Formats as en-US does, so that a prompt is the same on every machine.
 * @param {number | bigint} number
 * @param {string} locale
 * @param {Intl.NumberFormatOptions} [options]
 */
function formatNumber(number, locale, options = {}) {
  if ((options.style ?? 'decimal') !== 'decimal') {
    throw new RangeError(
      `toLocaleString: the style '${options.style}' is not available; format the number, and add the sign yourself`,
    )
  }
  const ignored = otherOptions(options, ['style', 'minimumFractionDigits', 'maximumFractionDigits'])
  if (!/^(en(-(US|GB|CA|AU))?|(ja|ko|zh)(-\w+)*)?$/i.test(locale)) ignored.unshift(`the locale ${locale}`)
  warn('toLocaleString', ignored, 'numbers are written as in en-US')
  const fewest = options.minimumFractionDigits ?? 0
  const most = options.maximumFractionDigits ?? Math.max(3, fewest)
  const [whole, fraction = ''] = (typeof number === 'bigint' ? String(number) : number.toFixed(most)).split('.')
  const digits = fraction.replace(/0+$/, '').padEnd(fewest, '0')
  return whole.replace(/\B(?=(\d{3})+$)/g, ',') + (digits && `.${digits}`)
}

/**
 * @param {string} name
 * @param {Function} builtIn
 * @param {any} value
 * @param {any[]} args
 */
provided.call = (name, builtIn, value, args) => {
  if (name === 'localeCompare') {
    const [other, locales, options] = args
    if (locales === undefined && options === undefined) return builtIn.call(value, other)
    warn(name, otherOptions(options, ['numeric', 'sensitivity']), 'it takes numeric and sensitivity')
    const { numeric, sensitivity } = options ?? {}
    const texts = [String(value), String(other)]
    return host.apply('compare', { texts, locale: firstLocale(locales), numeric: Boolean(numeric), sensitivity })
  }
  if (name === 'toLocaleString' && typeof value === 'object' && 'length' in value) {
    return Array.from(value, item => item?.toLocaleString(...args)).join(',')
  }
  const [locale, options] = [firstLocale(args[0]), args[1]]
  if (name.endsWith('Case')) {
    if (/^(tr|az|lt|el)\b/i.test(locale)) warn(name, [`the locale ${locale}`], 'replace its special letters first')
  } else if (value instanceof Date) {
    const ignored = [...(locale ? [`the locale ${locale}`] : []), ...otherOptions(options, [])]
    warn(name, ignored, 'use toISOString, or format from the package date-fns')
  } else {
    return formatNumber(value, locale, options)
  }
  return builtIn.call(value)
}
