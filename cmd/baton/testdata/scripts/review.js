const loop = (reviews, options) => {
  const feedbacks = []
  const work = feedback => feedbacks.push(feedback)
  const review = draft => ({ approved: !reviews[draft - 1], issues: reviews[draft - 1] })
  return reviewLoop({ work, review, onStuck: 'return', ...options }).then(ending => ({ ...ending, feedbacks }))
}
const brief = ({ status, rounds, draft }) => [status, rounds, draft]

const reworked = await loop([['too long']])
same(brief(reworked), ['approved', 2, 2])
same(reworked.feedbacks, [undefined, { draft: 1, issues: ['too long'], round: 1 }])
same(reworked.history, [
  { round: 1, draft: 1, approved: false, issues: ['too long'] },
  { round: 2, draft: 2, approved: true, issues: [] },
])

same(brief(await loop([['no title'], ['wrong date'], ['dull ending'], ['x']])), ['max_rounds', 3, 3])
same(brief(await loop([['The intro is too long.'], ['intro is still too long!']], { maxRounds: 9 })), ['deadlock', 2, 2])
same(brief(await loop([['결론에 근거가 부족합니다'], ['제목 없음'], ['결론의 근거가 부족함']], { maxRounds: 9 })), ['deadlock', 3, 3])
// A list that shrinks is progress.
same(brief(await loop([['no title', 'wrong date', 'dull'], ['no title', 'dull'], ['dull']], { maxRounds: 9 })), ['approved', 4, 4])

const items = [...Array(20).keys()]
const endings = await pipeline(items, item =>
  reviewLoop({
    work: feedback => agent(`${item}/${feedback?.round ?? 0}`),
    review: draft => ({ approved: draft.endsWith(`/${item % 3}`), issues: [`not ${draft}`] }),
  }),
)
same(
  endings.map(ending => ending.history.map(round => round.draft)),
  items.map(item => [0, 1, 2].slice(0, (item % 3) + 1).map(round => `re: ${item}/${round}`)),
)

await throws(() => reviewLoop({ work: () => 1, review: () => 'looks good' }), 'review must give')
await throws(() => loop([], { maxRounds: 0 }), 'maxRounds')
