// Prints how the messages on stdin break the official ACP schema, if they do.
const Ajv = require("ajv/dist/2020");
const fs = require("node:fs");

const schema = JSON.parse(fs.readFileSync(process.env.ACP_SCHEMA, "utf8"));
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
ajv.addSchema(schema, "acp");

// The envelope takes any params, as an extension's, so each body is checked against its own type.
function typeOf(method, isResponse) {
  const fits = ([name, type]) =>
    type["x-method"] === method && name.endsWith("Response") === isResponse;
  return Object.entries(schema.$defs).find(fits)[0];
}

for (const { message, answers } of JSON.parse(fs.readFileSync(0, "utf8"))) {
  const [type, body] = message.method
    ? [typeOf(message.method, false), message.params]
    : message.error
      ? ["Error", message.error]
      : [typeOf(answers, true), message.result];
  if (!ajv.validate("acp", message) || !ajv.validate(`acp#/$defs/${type}`, body)) {
    console.log(JSON.stringify(message), ajv.errorsText());
  }
}
