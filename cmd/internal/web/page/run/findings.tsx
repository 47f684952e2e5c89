// The findings of review-prs, which its result holds by change and aspect, in one table by file.

import { useMemo } from 'preact/hooks'
import { Card } from '../parts.tsx'
import { isItem, recordsOfItems } from '../table/records.ts'
import { DataTable } from '../table/view.tsx'

function findingsOf(result: unknown) {
  const reviews = isItem(result) && Array.isArray(result.reviews) ? result.reviews.filter(isItem) : []
  return reviews.flatMap(({ id, refuted: _, ...byAspect }) =>
    Object.values(byAspect)
      .flat()
      .filter(isItem)
      .filter(found => 'path' in found && 'severity' in found)
      .map(({ path, line, severity, where: _, ...rest }) => ({
        path,
        line,
        severity,
        ...rest,
        ...(reviews.length > 1 && { change: id }),
      })),
  )
}

export function Findings({ result, name }: { result: unknown; name: string }) {
  const records = useMemo(() => recordsOfItems(findingsOf(result).toSorted((a, b) => Number(a.line) - Number(b.line))), [result])
  if (!records?.rows.length) return null
  return (
    <Card title="Findings" id="findings">
      <DataTable key={records.columns.join()} records={records} name={`${name}-findings`} byFile />
    </Card>
  )
}
