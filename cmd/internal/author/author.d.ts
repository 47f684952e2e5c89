/** Loads and dry-runs a workflow's text, and returns what is wrong with it. */
declare function tryDraft(source: string): Promise<string>
