// A cascade: a cheap model answers every item, and a strong one answers those on which the cheap one cannot be trusted.
//
// The cheap model's confidence is never believed. It only ranks the items. The strong model answers a random sample,
// which shows how far down that ranking the cheap answers can stand. If the cheap model is sure and wrong, none do.

/** The chance that the true share lies beyond one end of a 95% interval. */
const tail = 0.025

/**
 * Returns the chance of at most so many errors in a sample, if each item is one at some rate.
 * @param {number} errors
 * @param {number} size
 * @param {number} rate
 */
function chanceOfAtMost(errors, size, rate) {
  // The terms are logarithms, since the first is too small for a number when the sample is large.
  let term = size * Math.log1p(-rate)
  let sum = 0
  for (let count = 0; count <= errors; count++) {
    sum += Math.exp(term)
    term += Math.log(((size - count) / (count + 1)) * (rate / (1 - rate)))
  }
  return sum
}

/**
 * Returns the rate at which at most so many errors have some chance.
 * @param {number} errors
 * @param {number} size
 * @param {number} chance
 */
function rateWith(errors, size, chance) {
  let low = 0
  let high = 1
  while (high - low > 1e-7) {
    const middle = (low + high) / 2
    if (chanceOfAtMost(errors, size, middle) > chance) low = middle
    else high = middle
  }
  return high
}

/**
 * Returns the exact (Clopper-Pearson) 95% interval of the rate of errors.
 * @param {number} errors
 * @param {number} size
 */
const errorRates = (errors, size) => [errors ? rateWith(errors - 1, size, 1 - tail) : 0, rateWith(errors, size, tail)]

/**
 * Returns how many items to sample: a tenth, within limits. Fewer could support little but a faultless cheap model, and
 * more would hardly narrow the interval.
 * @param {number} count
 * @param {number} agreement
 */
export function sampleSize(count, agreement) {
  const itemsForEachError = 1 / (1 - agreement)
  return Math.min(count, Math.round(Math.min(Math.max(count / 10, 10 * itemsForEachError), 50 * itemsForEachError)))
}

/**
 * FNV-1a, with MurmurHash3's last step to spread texts that differ only at their ends.
 * @param {string} text
 * @param {number} seed
 */
function hash(text, seed) {
  let state = 0x811c9dc5 ^ seed
  for (let i = 0; i < text.length; i++) state = Math.imul(state ^ text.charCodeAt(i), 0x01000193)
  state = Math.imul(state ^ (state >>> 16), 0x85ebca6b)
  state = Math.imul(state ^ (state >>> 13), 0xc2b2ae35)
  return (state ^ (state >>> 16)) >>> 0
}

/**
 * Returns the places of a random sample. An item's lot comes from its content, or the two ends of a long one, so
 * a later run with a few more items draws nearly the same ones, and reuses their answers.
 * @param {unknown[]} items
 * @param {number} size
 */
async function drawSample(items, size) {
  /** @type {Map<number, number>} */
  const copies = new Map()
  const lots = new Uint32Array(items.length)
  for (let place = 0; place < items.length; place++) {
    // A script may not compute for long without waiting.
    if (place % 20_000 === 19_999) await new Promise(resolve => setTimeout(() => resolve(null), 0))
    const text = JSON.stringify(items[place])
    const lot = hash(text.length > 128 ? text.slice(0, 64) + text.slice(-64) : text, text.length)
    const earlier = copies.get(lot) ?? 0
    copies.set(lot, earlier + 1)
    // Items with one lot must not all be drawn, or all be passed over, together.
    lots[place] = earlier ? hash(String(earlier), lot) : lot
  }
  const highest = lots.slice().sort()[size - 1]
  return items.map((_, place) => place).filter(place => lots[place] <= highest)
}

/**
 * Returns the lowest confidence at which the sample supports the agreement, and the sample's errors down to there.
 * The errors only grow as the threshold falls, so stopping at the first that fails needs no correction for many tests.
 * @param {{ confidence: number, agrees: boolean }[]} sample
 * @param {number} agreement
 */
function chooseThreshold(sample, agreement) {
  const ranked = sample.filter(item => item.confidence > -Infinity).sort((a, b) => b.confidence - a.confidence)
  let chosen = { threshold: Infinity, errors: 0 }
  let errors = 0
  for (const [rank, { confidence, agrees }] of ranked.entries()) {
    if (!agrees) errors++
    // A threshold takes all the items with one confidence, or none of them.
    if (ranked[rank + 1]?.confidence === confidence) continue
    if (chanceOfAtMost(errors, sample.length, 1 - agreement) > tail) break
    chosen = { threshold: confidence, errors }
  }
  return chosen
}

/**
 * Answers each item so that, at 95%, a given share of all the answers are what the strong model would have said.
 * @template Item, Answer
 * @param {Item[]} items
 * @param {object} options
 * @param {number} options.agreement That share, below 1.
 * @param {number} options.sample How many items to draw.
 * @param {(items: Item[]) => Promise<({ answer: Answer, confidence: number } | null)[]>} options.cheap
 * @param {(items: Item[], isSample: boolean) => Promise<(Answer | null)[]>} options.strong
 * @param {(a: Answer, b: Answer) => boolean} options.same
 */
export async function cascade(items, { agreement, sample: size, cheap, strong, same }) {
  const sample = await drawSample(items, size)
  const itemsAt = (/** @type {number[]} */ places) => places.map(place => items[place])
  const [guesses, truths] = await Promise.all([cheap(items), strong(itemsAt(sample), true)])

  const confidenceAt = (/** @type {number} */ place) => guesses[place]?.confidence ?? -Infinity
  const judged = sample.map((place, i) => {
    const [guess, truth] = [guesses[place], truths[i]]
    return { confidence: confidenceAt(place), agrees: guess !== null && truth !== null && same(guess.answer, truth) }
  })
  const { threshold, errors } = chooseThreshold(judged, agreement)

  const drawn = new Set(sample)
  const unsure = items.map((_, place) => place).filter(place => !drawn.has(place) && confidenceAt(place) < threshold)
  const later = await strong(itemsAt(unsure), false)
  /** @type {(Answer | null)[]} */
  const answers = guesses.map(guess => guess?.answer ?? null)
  for (const [i, place] of sample.entries()) answers[place] = truths[i]
  for (const [i, place] of unsure.entries()) answers[place] = later[i]

  // The errors that the sample found have been put right, and only cheap answers that stand can be others.
  const byCheap = items.length - sample.length - unsure.length
  const agreementAt = (/** @type {number} */ rate) =>
    1 - Math.min(byCheap, Math.max(0, rate * items.length - errors)) / items.length
  const [least, most] = errorRates(errors, sample.length)
  return {
    answers,
    byCheap,
    sampled: sample.length,
    threshold: threshold === Infinity ? null : threshold,
    agreement: { estimate: agreementAt(errors / sample.length), low: agreementAt(most), high: agreementAt(least) },
  }
}
