// Gives each file to AsyncAPI's reference parser, and prints its errors or its operations.
const fs = require('fs');
const { Parser, DiagnosticSeverity } = require('@asyncapi/parser');
const { AvroSchemaParser } = require('@asyncapi/avro-schema-parser');
const { ProtoBuffSchemaParser } = require('@asyncapi/protobuf-schema-parser');

async function main() {
  const parser = new Parser({ schemaParsers: [AvroSchemaParser(), ProtoBuffSchemaParser()] });
  for (const file of process.argv.slice(2)) {
    const { document, diagnostics } = await parser.parse(fs.readFileSync(file, 'utf8'));
    const errors = diagnostics.filter((d) => d.severity === DiagnosticSeverity.Error);
    for (const error of errors) {
      console.log(`${file}: invalid at ${error.path.join('/')}: ${error.message}`);
    }
    if (document && errors.length === 0) {
      const operations = document.operations().all().map((op) => `${op.action()} ${op.channels().all()[0].address()}`);
      console.log(`${file}: valid: ${operations.join(', ')}`);
    }
  }
}

main();
