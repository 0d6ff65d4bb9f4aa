use belay_guidance::mentions;

#[test]
fn references_are_found_in_prose() {
    for (prompt, expected) in [
        ("@a.rs and (@src/b.rs), then @c.rs's tests, or @a.rs?", &["a.rs", "src/b.rs", "c.rs"][..]),
        (r#"see @"my notes.md", @'x y' and @two\ words."#, &["my notes.md", "x y", "two words"]),
        ("@a,@b @../ @.. @~/x.png!", &["a", "b", "../", "..", "~/x.png"]),
        ("(@app/(auth)/[id]) **@types/a@2x.png**", &["app/(auth)/[id]", "types/a@2x.png"]),
        ("看看@src/main.rs的内容和@文档/说明.md，谢谢", &["src/main.rs", "文档/说明.md"]),
        ("mail bob@example.com or josé@example.org, npm i x@1.2, https://x.org/@bob @ @@", &[]),
        ("````\n```\n@inner\n```\n~~~~\n@too\n````\n@outer", &["outer"]),
        ("`@Override` stays\n```\n@decorator\n```\n@real", &["real"]),
    ] {
        let paths: Vec<_> = mentions(prompt).into_iter().map(|mention| mention.path).collect();
        assert_eq!(paths, expected, "{prompt}");
    }
}

#[test]
fn a_reference_can_name_lines() {
    for (prompt, lines) in [("@f:3-9.", (3, 9)), ("@f#L3-L9", (3, 9)), ("@f:7", (7, 7))] {
        let found = mentions(prompt);
        assert_eq!((&*found[0].path, found[0].lines), ("f", Some(lines)));
    }
}

#[test]
fn a_flood_of_references_is_bounded() {
    assert_eq!(mentions(&(0..9000).map(|n| format!("@f{n} ")).collect::<String>()).len(), 100);
}
