// Checks of a model's answer that several workflows make.

/**
 * Reports whether a field holds something. A model may fill one that it has no use for with "none".
 * @param {string | undefined} text
 * @returns {text is string}
 */
export const isGiven = text => !/^(none|nothing|null|no|n\/?a|-)?\.?$/i.test(text?.trim() ?? '')

/**
 * Finds a review whose verdict and issues contradict each other.
 * @param {{ verdict: string, issues: string[] }} review
 */
export function checkReview({ verdict, issues }) {
  const hasIssues = issues.some(isGiven)
  if (verdict === 'APPROVED') return hasIssues ? 'Issues are for what must change: say REWORK, or list none.' : undefined
  return hasIssues ? undefined : 'REWORK needs the issues that must be mended.'
}
