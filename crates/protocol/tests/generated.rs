//! `protocol/` holds TypeScript types and a JSON Schema for clients in other languages.
//! `BELAY_REGENERATE=1 cargo test -p belay-protocol` rewrites them.

use std::collections::BTreeMap;
use std::path::Path;

use belay_protocol::{
    Method, MethodVisitor, Notification, PROTOCOL_VERSION, RpcError, visit_methods,
};
use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};
use ts_rs::{Config, TS, TypeVisitor};

struct TypeScript {
    config: Config,
    declarations: BTreeMap<String, String>,
    methods: String,
}

impl TypeVisitor for TypeScript {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_none() || self.declarations.contains_key(&T::ident(&self.config)) {
            return;
        }
        let declaration =
            format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
        self.declarations.insert(T::ident(&self.config), declaration);
        T::visit_dependencies(self);
    }
}

impl MethodVisitor for TypeScript {
    fn visit<M: Method>(&mut self) {
        TypeVisitor::visit::<M>(self);
        TypeVisitor::visit::<M::Result>(self);
        let (params, result) = (M::name(&self.config), M::Result::name(&self.config));
        self.methods += &format!("  \"{}\": {{ params: {params}, result: {result} }},\n", M::NAME);
    }
}

#[derive(Default)]
struct Schema {
    generator: SchemaGenerator,
    methods: Map<String, Value>,
}

impl MethodVisitor for Schema {
    fn visit<M: Method>(&mut self) {
        let params = self.generator.subschema_for::<M>();
        let result = self.generator.subschema_for::<M::Result>();
        self.methods.insert(M::NAME.into(), json!({"params": params, "result": result}));
    }
}

fn assert_current(name: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../protocol").join(name);
    if std::env::var_os("BELAY_REGENERATE").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap();
    assert!(
        stored == generated,
        "protocol/{name} is stale: run BELAY_REGENERATE=1 cargo test -p belay-protocol"
    );
}

#[test]
fn typescript_types_match_the_rust_types() {
    let config = Config::new().with_large_int("number");
    let mut types = TypeScript { config, declarations: BTreeMap::new(), methods: String::new() };
    visit_methods(&mut types);
    TypeVisitor::visit::<Notification>(&mut types);
    TypeVisitor::visit::<RpcError>(&mut types);
    let declarations = types.declarations.into_values().collect::<Vec<_>>().join("\n");
    let generated = format!(
        "// Generated from crates/protocol. Do not edit.\n\nexport type Methods = {{\n{}}};\n\n{declarations}",
        types.methods
    );
    assert_current("types.ts", &generated);
}

#[test]
fn json_schema_matches_the_rust_types() {
    let mut schema = Schema::default();
    visit_methods(&mut schema);
    let generated = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": format!("belay protocol, version {PROTOCOL_VERSION}"),
        "methods": schema.methods,
        "notification": schema.generator.subschema_for::<Notification>(),
        "error": schema.generator.subschema_for::<RpcError>(),
        "$defs": schema.generator.take_definitions(true),
    });
    assert_current("schema.json", &format!("{generated:#}\n"));
}
