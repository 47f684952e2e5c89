// Standard Schema (standardschema.dev), which zod, Valibot and ArkType implement. The model gets the library's JSON Schema.
// The library then checks the value too, since refinements and transforms have no place in that.

const withoutJSON = /** @type {Record<string, string>} */ ({
  zod: "use zod 4.2 or later, and import from 'zod', not 'zod/mini' or 'zod/v3'",
  valibot: "wrap it in toStandardJsonSchema from '@valibot/to-json-schema'",
})

/** @type {WeakMap<object, object>} */
const converted = new WeakMap()

/**
 * @param {any} schema
 * @param {string} owner
 */
function toJSONSchema(schema, owner) {
  const { vendor, jsonSchema } = schema['~standard']
  if (!jsonSchema) {
    throw new TypeError(`${owner}: this ${vendor} schema cannot give JSON Schema; ${withoutJSON[vendor] ?? 'pass a JSON Schema'}`)
  }
  try {
    const { $schema: _draft, ...rest } = jsonSchema.input({ target: 'draft-2020-12' })
    return rest
  } catch (/** @type {any} */ error) {
    throw new TypeError(`${owner}: a model answers in JSON, which this ${vendor} schema does not describe: ${error.message}`)
  }
}

/** @param {{ message: string, path?: any[] }} issue */
function describe({ message, path = [] }) {
  const place = Array.from(path, step => String(step?.key ?? step)).join('.')
  return place ? `${place}: ${message}` : message
}

/**
 * @param {any} schema
 * @param {string} owner
 * @returns {{ schema: unknown, parse: Parse }}
 */
provided.convert = (schema, owner) => {
  if (!converted.has(schema)) converted.set(schema, toJSONSchema(schema, owner))
  return {
    schema: converted.get(schema),
    async parse(given) {
      const { value, issues } = await schema['~standard'].validate(given)
      return issues ? { problem: Array.from(issues, describe).slice(0, 20).join('; ') || 'it is not valid' } : { value }
    },
  }
}

/** @param {Parse} parse */
provided.inHandoff = parse => async (/** @type {any} */ handoff) => {
  const { value, problem } = await parse(handoff.result)
  return problem ? { problem: `in result, ${problem}` } : { value: { ...handoff, result: value } }
}
