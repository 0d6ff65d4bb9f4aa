//! Walks the statements of a syntax tree.

use tree_sitter::Node;

use super::{Budget, Command, Group, Input, MAX_DEPTH, Step, TooComplex, Word, parse};

pub(super) type Walked<T = ()> = Result<T, TooComplex>;

pub(super) struct Walker<'a> {
    pub source: &'a str,
    pub steps: Vec<Step>,
    pub depth: usize,
    pub budget: &'a mut Budget,
    /// Variables last set from `mktemp`.
    pub temp_variables: Vec<String>,
}

/// What the enclosing statement hands down.
#[derive(Clone, Copy, Default)]
struct Context<'a, 'tree> {
    /// The grammar hangs redirections on a whole list, though they belong to its last command.
    redirects: &'a [Node<'tree>],
    piped: bool,
    guards_rest: bool,
}

pub(super) fn steps(source: &str, depth: usize, budget: &mut Budget) -> Walked<Vec<Step>> {
    let tree = parse(source, budget)?;
    let root = tree.root_node();
    let mut walker =
        Walker { source, steps: Vec::new(), depth, budget, temp_variables: Vec::new() };
    if root.has_error() {
        walker.misparsed();
    }
    walker.check_gap(0, root.start_byte());
    walker.statement(root, Context::default())?;
    walker.check_gap(root.end_byte(), source.len());
    Ok(walker.steps)
}

impl<'a> Walker<'a> {
    pub fn misparsed(&mut self) {
        self.steps.push(Step::Unclear {
            what: "shell syntax that belay can't read",
            hides_commands: true,
        });
    }

    pub fn unclear(&mut self, what: &'static str) {
        self.steps.push(Step::Unclear { what, hides_commands: false });
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// Walks the statements inside `$(...)` or `<(...)`.
    pub fn substitution(&mut self, node: Node) -> Walked {
        self.group(Group::Subshell, |walker| walker.block(node, false))
    }

    pub fn group(&mut self, group: Group, walk: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.steps.extend([Step::Open(group), Step::MayStop]);
        walk(self)?;
        self.steps.push(Step::Close);
        Ok(())
    }

    pub fn nested<T>(&mut self, walk: impl FnOnce(&mut Self) -> Walked<T>) -> Walked<T> {
        if self.depth >= MAX_DEPTH {
            return Err(TooComplex);
        }
        self.depth += 1;
        let result = walk(self);
        self.depth -= 1;
        result
    }

    fn statement(&mut self, node: Node, context: Context) -> Walked {
        self.nested(|walker| match node.kind() {
            "command" | "declaration_command" | "unset_command" | "test_command" => {
                walker.command(Some(node), context)
            }
            "redirected_statement" => walker.redirected(node, context),
            "list" => walker.list(node, context),
            "pipeline" => walker.pipeline(node, context),
            _ => {
                walker.command(None, context)?;
                walker.compound(node, context.piped)
            }
        })
    }

    fn compound(&mut self, node: Node, piped: bool) -> Walked {
        let mut block_in = |group| self.group(group, |walker| walker.block(node, piped));
        match node.kind() {
            "subshell" => block_in(Group::Subshell),
            "while_statement" | "for_statement" => block_in(Group::Loop),
            "c_style_for_statement" | "function_definition" => {
                block_in(Group::Loop)?;
                self.unclear("a shell function or an arithmetic loop");
                Ok(())
            }
            "variable_assignment" => {
                let word = self.word(&[node])?;
                self.assign(word);
                Ok(())
            }
            "compound_statement" if self.text(node).starts_with("((") => self.arithmetic(node),
            _ => self.block(node, piped),
        }
    }

    /// Any node that holds statements, keywords and loose words.
    fn block(&mut self, node: Node, piped: bool) -> Walked {
        let in_order = matches!(
            node.kind(),
            "program" | "subshell" | "compound_statement" | "command_substitution" | "do_group"
        );
        let children = self.children(node);
        let context = Context { piped, ..Context::default() };
        for (index, &child) in children.iter().enumerate().filter(|(_, child)| child.is_named()) {
            let in_background = children.get(index + 1).is_some_and(|next| next.kind() == "&");
            match child.kind() {
                "variable_name" => self.steps.push(Step::Assign(self.text(child).to_owned())),
                _ if is_redirect(child) => {
                    self.command(None, Context { redirects: &[child], ..context })?
                }
                _ if is_word(child) => {
                    // As an argument of `:`, which does nothing, its globs are still judged.
                    let words = vec![Word::literal(":"), self.word(&[child])?];
                    self.steps.push(Step::Run(Command { words, ..Command::default() }));
                }
                _ if in_order && !in_background => self.statement(child, context)?,
                _ => self.group(Group::Branch, |walker| walker.statement(child, context))?,
            }
        }
        Ok(())
    }

    fn list(&mut self, node: Node, context: Context) -> Walked {
        // A chain nests to the left; flatten it, so that its length is not depth.
        let (mut first, mut links) = (node, Vec::new());
        let mut redirects = context.redirects.to_vec();
        while first.kind() == "list" {
            let [left, operator, right] = self.children(first)[..] else {
                self.misparsed();
                return self.block(first, false);
            };
            links.push((operator.kind() == "&&", right, redirects));
            (first, redirects) = self.redirected_list(left).unwrap_or((left, Vec::new()));
        }
        links.push((true, first, Vec::new()));
        self.steps.push(Step::Open(Group::Branch));
        while let Some((after_and, part, redirects)) = links.pop() {
            if !after_and {
                self.steps.extend([Step::Close, Step::Open(Group::Branch), Step::MayStop]);
            }
            let guards_rest = after_and && links.last().is_some_and(|(and, ..)| *and);
            let redirects = &redirects;
            self.statement(
                part,
                Context { redirects, piped: context.piped && part == first, guards_rest },
            )?;
            if !after_and {
                self.steps.extend([Step::Close, Step::Open(Group::Branch)]);
            }
            self.steps.push(Step::MayStop);
        }
        self.steps.push(Step::Close);
        Ok(())
    }

    /// The list and the redirections of `a && b >file`, so that a chain goes on through them.
    fn redirected_list<'t>(&mut self, node: Node<'t>) -> Option<(Node<'t>, Vec<Node<'t>>)> {
        if node.kind() != "redirected_statement" {
            return None;
        }
        let children = self.children(node);
        let (body, redirects) = children.split_first()?;
        (body.kind() == "list" && redirects.iter().all(|it| it.kind() == "file_redirect"))
            .then(|| (*body, redirects.to_vec()))
    }

    fn pipeline(&mut self, node: Node, context: Context) -> Walked {
        let children = self.children(node);
        for (index, &part) in children.iter().enumerate().filter(|(_, part)| part.is_named()) {
            let redirects = if index + 1 == children.len() { context.redirects } else { &[] };
            let context =
                Context { redirects, piped: context.piped || index > 0, guards_rest: false };
            // Not a subshell: the grammar may have put a whole `cd x && ...` into one part.
            self.group(Group::Branch, |walker| walker.statement(part, context))?;
        }
        Ok(())
    }

    fn redirected(&mut self, node: Node, context: Context) -> Walked {
        let (mut redirects, bodies): (Vec<_>, Vec<_>) =
            self.children(node).into_iter().partition(|child| is_redirect(*child));
        // The rest of a line that starts a here-document hangs inside the redirection.
        let rest_of_line = redirects.iter().find_map(|redirect| {
            let is_pipe = |child: &Node| child.kind() == "pipeline";
            let right = redirect.child_by_field_name("right");
            right.or_else(|| redirect.children(&mut redirect.walk()).find(is_pipe))
        });
        redirects.extend(context.redirects);
        let guards_rest = context.guards_rest && rest_of_line.is_none();
        let context = Context { redirects: &redirects, guards_rest, ..context };
        let body = |walker: &mut Self| match bodies[..] {
            [] => walker.command(None, context),
            _ => bodies.iter().try_for_each(|&body| walker.statement(body, context)),
        };
        let Some(rest) = rest_of_line else { return body(self) };
        self.group(Group::Branch, body)?;
        self.group(Group::Branch, |walker| walker.statement(rest, Context::default()))
    }

    /// A simple command, or with no node, only the redirections in `context`.
    fn command(&mut self, node: Option<Node>, context: Context) -> Walked {
        let input = if context.piped { Input::Pipe } else { Input::Inherited };
        let mut command = Command { input, guards_rest: context.guards_rest, ..Command::default() };
        let mut parts = Vec::new();
        if let Some(node) = node {
            self.collect_parts(node, &mut parts)?;
        }
        parts.extend(context.redirects);
        self.add_parts(&parts, &mut command)?;
        if !command.words.is_empty() {
            self.steps.push(Step::Run(command));
        }
        Ok(())
    }

    /// The grammar reads the words of `[ ... ]` as an expression; to bash they are just words.
    fn collect_parts<'t>(&mut self, node: Node<'t>, parts: &mut Vec<Node<'t>>) -> Walked {
        for child in self.children(node) {
            match child.kind() {
                "binary_expression" | "unary_expression" | "parenthesized_expression" => {
                    self.nested(|walker| walker.collect_parts(child, parts))?;
                }
                "subshell" | "redirected_statement" | "ERROR" => {
                    self.misparsed();
                    self.statement(child, Context::default())?;
                }
                _ => parts.push(child),
            }
        }
        Ok(())
    }

    fn add_parts(&mut self, mut parts: &[Node], command: &mut Command) -> Walked {
        let is_conditional = parts.first().is_some_and(|first| first.kind() == "[[");
        while let [first, after @ ..] = parts {
            let len = if is_redirect(*first) { 1 } else { self.word_len(parts) };
            if is_redirect(*first) {
                command.redirected = true;
                self.nested(|walker| walker.redirect(*first, command))?;
            } else if is_conditional && (!first.is_named() || first.kind() == "regex") {
                if self.text(*first).contains(['`', '('])
                    && self.text(*first).contains(['`', '$', '<', '>'])
                {
                    self.misparsed();
                }
                command.words.push(Word::literal(self.text(*first)));
                parts = after;
                continue;
            } else {
                let is_leading = command.assignments == command.words.len();
                command.assignments +=
                    usize::from(is_leading && first.kind() == "variable_assignment");
                command.words.push(self.word(&parts[..len])?);
            }
            if let Some(next) = parts.get(len)
                && !is_conditional
                && self.gap(parts[len - 1].end_byte(), next.start_byte()).contains(['\n', '#'])
            {
                self.misparsed();
            }
            parts = &parts[len..];
        }
        Ok(())
    }

    /// How many of the leading nodes touch, and so are one word to bash.
    fn word_len(&self, parts: &[Node]) -> usize {
        let touch = |pair: &&[Node]| {
            !is_redirect(pair[1]) && self.gap(pair[0].end_byte(), pair[1].start_byte()).is_empty()
        };
        1 + parts.windows(2).take_while(touch).count()
    }

    fn redirect(&mut self, node: Node, command: &mut Command) -> Walked {
        let mut parts = self.children(node);
        parts.retain(|part| part.kind() != "file_descriptor");
        let [operator, operands @ ..] = &parts[..] else { return Ok(()) };
        let operator = operator.kind();
        // `{name}>file` stores a descriptor in a variable.
        if self.source[..node.start_byte()].ends_with('}') || self.text(node).starts_with('{') {
            self.unclear("a redirection to a named descriptor");
        }
        if matches!(operator, "<<" | "<<-") {
            command.input = Input::Text(self.here_document(operands, operator == "<<-")?);
            let is_ours = |part: &&Node| is_word(**part) || is_redirect(**part);
            let more: Vec<Node> = operands.iter().filter(is_ours).copied().collect();
            return self.add_parts(&more, command);
        }
        let len = if operands.is_empty() || operator.ends_with('-') {
            0
        } else {
            self.word_len(operands)
        };
        if len > 0 {
            let target = self.word(&operands[..len])?;
            let is_descriptor = target.text == "-" || target.text.parse::<u32>().is_ok();
            match operator {
                "<<<" => command.input = Input::Text(target),
                ">&" | "<&" if is_descriptor => {}
                _ => self.steps.push(Step::Redirect { writes: operator != "<", target }),
            }
        }
        // Arguments that follow a redirection are parsed as more of its destinations.
        self.add_parts(&operands[len..], command)
    }

    fn assign(&mut self, word: Word) {
        let name = word.text.split('=').next().unwrap_or_default().to_owned();
        self.temp_variables.retain(|other| *other != name);
        if word.origin == super::Origin::Temp {
            self.temp_variables.push(name.clone());
        }
        self.steps.push(Step::Assign(name));
    }

    /// A node's children without comments, having checked that only blanks lie between them.
    fn children<'t>(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        let mut children: Vec<Node> = node.children(&mut node.walk()).collect();
        let mut end = node.start_byte();
        children.retain(|child| {
            self.check_gap(end, child.start_byte());
            end = child.end_byte();
            let is_comment = child.kind() == "comment";
            let before = self.source.get(..child.start_byte()).unwrap_or_default();
            // To bash, a `#` inside a word starts no comment.
            if is_comment && before.trim_end_matches("\\\n").ends_with(|c| !" \t\n;&|(".contains(c))
            {
                self.misparsed();
            }
            !is_comment
        });
        self.check_gap(end, node.end_byte());
        children
    }

    fn check_gap(&mut self, start: usize, end: usize) {
        if self.gap(start, end).contains(|c| !matches!(c, ' ' | '\t' | '\n')) {
            self.misparsed();
        }
    }

    /// The text between two nodes, without line continuations.
    fn gap(&self, start: usize, end: usize) -> std::borrow::Cow<'a, str> {
        let gap = self.source.get(start..end).unwrap_or_default();
        if gap.contains('\\') { gap.replace("\\\n", "").into() } else { gap.into() }
    }
}

fn is_redirect(node: Node) -> bool {
    node.kind().ends_with("_redirect")
}

fn is_word(node: Node) -> bool {
    let kind = node.kind();
    ["string", "expansion", "substitution"].iter().any(|end| kind.ends_with(end))
        || matches!(
            kind,
            "word"
                | "number"
                | "concatenation"
                | "brace_expression"
                | "extglob_pattern"
                | "regex"
                | "command_name"
        )
}
