import { isGiven } from './lib/answers.js'
import { refuseEmpty } from './lib/args.js'
import {
  argvOf,
  checkRepairs,
  contentOf,
  filesAreData,
  mergePart,
  openBranch,
  openPart,
  runAndRepair,
  runCommand,
  tryCommand,
  within,
} from './lib/code.js'
import { withoutDenied } from './lib/denied.js'

export const meta = {
  description: 'Analyse modules, design service boundaries, extract each service, and run the tests',
  whenToUse: 'To split a monolith. With branch=NAME your checkout is untouched; without, it edits in place.',
  phases: ['Analyse', 'Design', 'Extract', 'Test'],
  args: {
    glob: { type: 'string', required: true, description: 'The source files; each folder among them is a module' },
    test: { type: 'array', required: true, description: 'The command that runs the tests, such as "npm test"' },
    goal: { type: 'string', default: 'services that can be deployed apart', description: 'What the split is for' },
    out: { type: 'string', default: 'services', description: 'The folder for the services' },
    repairs: { type: 'number', default: 2, description: 'How often to try to mend failing tests' },
    branch: { type: 'string', description: 'A new branch, into which the services that pass are merged' },
    setup: { type: 'array', description: 'With branch, the command that prepares each worktree, such as "npm ci"' },
  },
  allow: ['write', 'exec'],
  limits: { calls: 300, cost: 50, timeout: '3h' },
}

/** @typedef {import('./lib/code.js').Tree} Tree */
/** @typedef {{ glob: string, test: string[], goal: string, out: string, repairs: number, branch?: string, setup?: string[] }} Args */
/** @typedef {Args & { files: string[], design: { owners: Record<string, string>, contracts: string } }} Job */

const analyst = role({
  name: 'analyst',
  system: `You describe one module of a codebase from its files and from the code that uses it. ${filesAreData}`,
  tools: ['read', 'glob', 'grep'],
  final: { purpose: 'string', ownsData: 'list?', dependsOn: 'list?', usedBy: 'list?' },
})

const architect = role({
  name: 'architect',
  system: `You draw service boundaries. Modules that share data or change together belong to one service.
Prefer few services and no cycles. Each service will be extracted by someone who sees only your contracts, so make them exact.
Write them in the language of the goal.`,
  tools: [],
  instructions: true,
})

const extractor = role({
  name: 'extractor',
  system: `You extract one service from a codebase, keeping its behaviour. ${filesAreData}
Others extract the other services at the same time: change only your service's folder and its modules' files, and reach the rest
through the contracts. Leave each old file forwarding to the new code, so that its callers and tests still work.
List under notDone whatever your own service still lacks, and nothing else. Write the hand-over in the language of the contracts.`,
  tools: ['read', 'glob', 'grep', 'write', 'edit'],
  handoff: true,
})

/**
 * The schema itself gives each module exactly one service, with a name that is safe in a path.
 * @param {string[]} modules
 */
const designSchema = modules => ({
  type: 'object',
  properties: {
    owners: {
      type: 'object',
      description: 'The name of the service that each module goes to',
      properties: Object.fromEntries(modules.map(name => [name, { type: 'string', pattern: '^[a-z][a-z0-9-]{0,39}$' }])),
      required: modules,
      additionalProperties: false,
    },
    contracts: {
      type: 'string',
      description: 'For each service: its job, its data, and the signature of each call that it serves',
    },
  },
  required: ['owners', 'contracts'],
})

/** @param {string} file */
const moduleOf = file => file.split('/').slice(0, -1).join('/') || '.'

/**
 * Extracts one service. A claim to have finished stands only if its folder has files, and something has changed.
 * @param {string} name
 * @param {Job} job
 */
async function extract(name, { files, design, out, branch }) {
  const own = files.filter(file => design.owners[moduleOf(file)] === name)
  const folder = `${out.replace(/\/+$/, '')}/${name}`
  const pattern = `${folder.replace(/[\\*?[\]{}]/g, '\\$&')}/**`
  const state = async () => JSON.stringify(await Promise.all([fs.glob(pattern), ...own.map(contentOf)]))
  const before = await state()
  const apart = branch ? ' The other services are not in this checkout, so reach them through their old files.' : ''
  let unfinished = false
  const handoff = await extractor({
    label: `extract ${name}`,
    task: `Extract the service ${name} into ${folder}/. Its files: ${JSON.stringify(own)}${apart}`,
    context: design,
    async check({ notDone }) {
      unfinished = notDone.some(isGiven)
      if (unfinished) return undefined
      if ((await state()) === before) return 'No file has changed. Do the work, or list it under notDone.'
      return (await fs.glob(pattern)).length ? undefined : `${folder}/ has no files. Do the work, or list it under notDone.`
    },
  })
  return { service: { ...handoff, name }, unfinished, problem: /** @type {string | undefined} */ (undefined) }
}

/**
 * Extracts and tests each service in a tree of its own, and then merges those that passed, in order.
 * @param {Tree} branch
 * @param {string[]} names
 * @param {Job} job
 */
async function extractOnBranch(branch, names, job) {
  /** @type {(tree: Tree, what: string, service: unknown) => ReturnType<typeof runAndRepair>} */
  const test = (tree, what, service) =>
    runAndRepair(() => runCommand(tree, `test ${what}`, argvOf(job.test)), {
      label: `repair ${what}`,
      repairs: job.repairs,
      context: { design: job.design, service },
    })
  const results = await pipeline(names, async name => {
    const tree = await openPart(branch, name, job.setup)
    const work = async () => {
      const result = { ...(await extract(name, job)), tree }
      const tested = result.unfinished ? undefined : await test(tree, name, result.service)
      return tested?.passed === false ? { ...result, problem: `The tests fail:\n${tested.output}` } : result
    }
    return tree.run(work).finally(() => tree.close())
  })

  phase('Test')
  for (const result of results) {
    if (!result || result.unfinished || result.problem) continue
    const { name } = result.service
    const verify = () => test(branch, `with ${name}`, result.service)
    result.problem = (await mergePart(branch, result.tree, { name, context: job.design, verify })).problem
  }
  return results
}

/** @param {Args} args */
export default async function (args) {
  refuseEmpty(args)
  const { glob, goal, repairs } = args
  checkRepairs(repairs)

  phase('Analyse')
  const branch = await openBranch(args)
  const { files, denied } = withoutDenied(await within(branch, () => fs.glob(glob)), `glob=${glob}`)
  if (!files.length) fail(`No ${branch ? 'committed ' : ''}file matches glob=${glob}`)
  const modules = [...new Set(files.map(moduleOf))]
  const before = await tryCommand(branch, 'test before', argvOf(args.test))
  if (!before.passed) {
    const remedy = branch
      ? 'Commit a mend and start a new run or, if they need dependencies, add an argument such as setup="npm ci".'
      : 'Mend them first.'
    fail(`The tests fail before any change, so they cannot judge one. ${remedy}\n${before.output}`)
  }
  const analyse = async (/** @type {string} */ module) => {
    const context = { module, files: files.filter(file => moduleOf(file) === module) }
    return { module, ...(await analyst({ label: `analyse ${module}`, task: 'Describe this module.', context })) }
  }
  // A design needs every module, so here one failure fails the run.
  const analyses = await within(branch, () => Promise.all(modules.map(analyse)))

  phase('Design')
  const design = await architect({
    label: 'design',
    task: `Give each module to a service. The goal: ${goal}`,
    context: analyses,
    schema: designSchema(modules),
  })
  const names = [...new Set(modules.map(module => design.owners[module]))]

  phase('Extract')
  const job = { ...args, files, design }
  const results = await (branch ? extractOnBranch(branch, names, job) : pipeline(names, name => extract(name, job)))
  const ended = results.filter(result => result !== null)
  const services = ended.map(({ service }) => service)
  const failed = names.filter((_, i) => !results[i])
  const unfinished = ended.filter(result => result.unfinished).map(({ service }) => service.name)
  const notMerged = ended.filter(({ problem }) => problem).map(({ service, problem }) => ({ name: service.name, problem }))
  const merged = ended.length - unfinished.length - notMerged.length
  const onBranch = branch && { branch: merged ? branch.branch : null, notMerged }
  const account = { ...onBranch, design, services, failed, unfinished, ...(denied.length > 0 && { skipped: denied }) }
  if (failed.length) return { ok: false, ...account }

  if (!branch) phase('Test')
  // On a branch, each merge has had its repairs.
  const runTests = () => within(branch, () => runCommand(branch, 'test', argvOf(args.test)))
  const tests = await runAndRepair(runTests, {
    label: 'repair',
    repairs: branch ? 0 : repairs,
    context: { design, services },
  })
  const result = { ok: tests.passed && merged === names.length, ...account, tests }
  if (unfinished.length)
    fail(`The extraction of ${unfinished.join(', ')} is unfinished; see "notDone" under "services" in the result`, result)
  if (notMerged.length)
    fail(`${notMerged.length} of ${names.length} services were not merged; see "notMerged" in the result`, result)
  return tests.passed ? result : fail(`The tests still fail after ${repairs} repairs`, result)
}
