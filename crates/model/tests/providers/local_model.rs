//! Against real llama.cpp: start `scripts/local-model/serve.sh` and set `BELAY_LOCAL_MODEL_URL`.

use belay_model::*;

use crate::support::Talk;

#[tokio::test]
#[ignore = "needs the server of scripts/local-model/serve.sh"]
async fn llama_cpp_calls_a_tool_takes_its_result_and_reports_overflow_on_every_wire() {
    let url = std::env::var("BELAY_LOCAL_MODEL_URL").unwrap_or("http://127.0.0.1:18089".into());
    for kind in [ProviderKind::OpenAiCompatible, ProviderKind::OpenAi, ProviderKind::Anthropic] {
        let settings = Settings {
            model: Some("local".into()),
            base_url: Some(url.clone()),
            max_output_tokens: Some(40),
            ..Settings::new(kind)
        };
        let mut talk = Talk::resume(
            Provider::new(settings).unwrap(),
            &[Message::user("Use the read tool on notes.txt")],
        );
        let reply = talk.step().await;
        assert_eq!(
            reply.calls.first().map(|call| call.name.as_str()),
            Some("read"),
            "{kind}: {reply:?}"
        );
        assert!(talk.step().await.usage.prompt_tokens() > reply.usage.prompt_tokens(), "{kind}");
        talk.push(Message::user("word ".repeat(9000)));
        assert_eq!(
            talk.failure().await.kind,
            ErrorKind::ContextOverflow { limit: Some(8192) },
            "{kind}"
        );
    }
}
