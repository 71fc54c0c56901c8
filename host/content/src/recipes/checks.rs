//! Adds calls to a parsed template that catch what Go's own rules let pass: a missing argument
//! printed as `<no value>`, and work without end.

use gotmpl::parse::{ActionNode, CommandNode, Expr, ListNode, Node, PipeNode, Pos};

/// Fails on a missing value. Takes the names that it may have come from, and the value.
pub(super) const NEED: &str = "_need";
/// Counts a step and passes its argument on, unless that has grown too large.
pub(super) const STEP: &str = "_step";
/// These exist to look at values that may be missing.
const TOLERANT: [&str; 7] = ["default", "and", "or", "not", "eq", "ne", "call"];

#[derive(Default)]
pub(super) struct Checks {
    pub runs_commands: bool,
}

impl Checks {
    /// For the body of a template, which may be invoked any number of times.
    pub fn add_to_template(&mut self, list: &mut ListNode) {
        self.add_to_list(list);
        let pos = list.pos;
        let step = call(pos, STEP, vec![Expr::String(pos, "".into())]);
        list.nodes.insert(0, Node::Action(ActionNode { pos, pipe: pipe_of(pos, step) }));
    }

    fn add_to_list(&mut self, list: &mut ListNode) {
        for node in &mut list.nodes {
            match node {
                Node::List(inner) => self.add_to_list(inner),
                Node::Action(ActionNode { pos, pipe }) => {
                    let names = self.add_to_pipe(pipe);
                    if pipe.decl.is_empty() {
                        pipe.commands.push(call(
                            *pos,
                            NEED,
                            vec![Expr::String(*pos, names.join("` or `").into())],
                        ));
                    }
                }
                Node::If(branch) | Node::With(branch) | Node::Range(branch) => {
                    self.add_to_pipe(&mut branch.pipe);
                    self.add_to_list(&mut branch.body);
                    branch.else_body.iter_mut().for_each(|body| self.add_to_list(body));
                }
                Node::Template(invocation) => {
                    invocation.pipe.iter_mut().for_each(|pipe| drop(self.add_to_pipe(pipe)))
                }
                Node::Define(definition) => self.add_to_template(&mut definition.body),
                Node::Text(_) | Node::Break(_) | Node::Continue(_) => {}
            }
        }
    }

    /// Returns the arguments that the pipeline reads.
    fn add_to_pipe(&mut self, pipe: &mut PipeNode) -> Vec<String> {
        let (mut names, mut checked) = (Vec::new(), Vec::new());
        for mut command in std::mem::take(&mut pipe.commands) {
            let function = match command.args.first() {
                Some(Expr::Identifier(_, function)) => Some(function.clone()),
                _ => None,
            };
            let is_strict = function.is_some_and(|function| !TOLERANT.contains(&function.as_str()));
            if is_strict && !checked.is_empty() {
                checked.push(call(
                    command.pos,
                    NEED,
                    vec![Expr::String(command.pos, names.join("` or `").into())],
                ));
            }
            for argument in &mut command.args {
                let read = self.add_to_expression(argument);
                if is_strict && !read.is_empty() {
                    let pos = command.pos;
                    let need = call(
                        pos,
                        NEED,
                        vec![Expr::String(pos, read.join("` or `").into()), argument.clone()],
                    );
                    *argument = Expr::Pipe(pos, pipe_of(pos, need));
                }
                names.extend(read);
            }
            checked.push(command);
        }
        checked.push(call(pipe.pos, STEP, Vec::new()));
        pipe.commands = checked;
        names
    }

    fn add_to_expression(&mut self, expression: &mut Expr) -> Vec<String> {
        match expression {
            Expr::Field(_, path) => vec![path.join(".")],
            Expr::Variable(_, name, path) if path.is_empty() => vec![name.to_string()],
            Expr::Variable(_, _, path) => vec![path.join(".")],
            Expr::Dot(_) => vec![".".to_owned()],
            Expr::Pipe(_, pipe) => self.add_to_pipe(pipe),
            Expr::Chain(_, inner, _) => self.add_to_expression(inner),
            Expr::Identifier(_, function) => {
                self.runs_commands |= function == "bash";
                Vec::new()
            }
            _ => Vec::new(),
        }
    }
}

fn call(pos: Pos, function: &str, arguments: Vec<Expr>) -> CommandNode {
    CommandNode {
        pos,
        args: [Expr::Identifier(pos, function.into())].into_iter().chain(arguments).collect(),
    }
}

fn pipe_of(pos: Pos, command: CommandNode) -> PipeNode {
    PipeNode { pos, decl: Vec::new(), commands: vec![command], is_assign: false }
}
