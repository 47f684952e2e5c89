/** The absolute path of the workspace, with forward slashes, which the bundler declares for path.js. */
declare const workspace: string
