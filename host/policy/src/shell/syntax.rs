//! Walks the syntax tree. Every branch counts, whether or not it would be taken.

use std::io::Read;

use brush_parser::{
    Parser, ParserOptions,
    ast::{
        AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
        ExtendedTestExpr, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
        RedirectList, SimpleCommand,
    },
};

use super::{Analysis, Word};
use crate::Use;

impl Analysis {
    pub(super) fn nested_script(&mut self, text: &str) {
        // The parser loops for ever if the text ends on the line of an empty here-document delimiter.
        let ending = if text.contains('<') { "\n\n" } else { "" };
        if !ending.is_empty() && text.ends_with('\\') {
            self.doubt("it ends in a backslash".to_owned());
        }
        let is_spaced = |sign| {
            text.split(sign).skip(1).any(|between: &str| {
                !between.is_empty() && between.trim_matches([' ', '\t', '\n', '\\']).is_empty()
            })
        };
        self.has_spaced_parentheses |= is_spaced('(') || is_spaced(')');
        self.deeper(|analysis| {
            match Parser::new(text.as_bytes().chain(ending.as_bytes()), &ParserOptions::default())
                .parse_program()
            {
                Ok(program) => {
                    program.complete_commands.iter().for_each(|list| analysis.list(list))
                }
                Err(error) => analysis.doubt(format!("it cannot be parsed: {error}")),
            }
        });
    }

    fn list(&mut self, list: &CompoundList) {
        for chain in list.0.iter().map(|item| &item.0) {
            let others = chain
                .additional
                .iter()
                .map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
            for command in
                [&chain.first].into_iter().chain(others).flat_map(|pipeline| &pipeline.seq)
            {
                self.command(command);
            }
        }
    }

    fn command(&mut self, command: &Command) {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound);
                redirects
            }
            Command::Function(function) => {
                // A call of it would pass for the program of the same name, with other arguments.
                self.script.is_dynamic = true;
                self.compound(&function.body.0);
                &function.body.1
            }
            Command::ExtendedTest(test, redirects) => {
                self.test(&test.expr);
                redirects
            }
        };
        for redirect in redirects.iter().flat_map(|RedirectList(redirects)| redirects) {
            self.redirect(redirect);
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::Arithmetic(command) => {
                self.arithmetic(&command.expr.value);
                if self.has_spaced_parentheses {
                    self.doubt(
                        "its double parentheses could be arithmetic or a subshell".to_owned(),
                    );
                    self.nested_script(&command.expr.value);
                }
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                for expression in
                    [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten()
                {
                    self.arithmetic(&expression.value);
                }
                self.list(&clause.body.list);
            }
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::ForClause(clause) => {
                self.script.is_dynamic = true;
                clause.values.iter().flatten().for_each(|value| drop(self.word(&value.value)));
                self.list(&clause.body.list);
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|pattern| drop(self.word(&pattern.value)));
                    case.cmd.iter().for_each(|list| self.list(list));
                }
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(elses)
                    .for_each(|list| self.list(list));
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.script.is_dynamic = true;
                self.command(&coprocess.body);
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left);
                self.test(right);
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.test(inner)
            }
            ExtendedTestExpr::UnaryTest(_, operand) => drop(self.word(&operand.value)),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                drop([left, right].map(|operand| self.word(&operand.value)))
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand) {
        let (mut words, mut input) = (Vec::new(), None);
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            // Before the program's name, a word is an assignment.
            self.script.is_dynamic |= self.item(item, &mut input).is_some();
        }
        words.extend(command.word_or_name.iter().map(|name| self.word(&name.value)));
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            words.extend(self.item(item, &mut input));
        }
        self.run_words(words, input.as_ref());
    }

    /// `input` becomes the text that a here-document or here-string feeds the command.
    fn item(&mut self, item: &Item, input: &mut Option<Word>) -> Option<Word> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => Some(self.word(&word.value)),
            Item::ProcessSubstitution(_, subshell) => {
                self.list(&subshell.list);
                self.script.is_dynamic = true;
                Some(Word::unknown("<(…)"))
            }
            Item::IoRedirect(redirect) => {
                let fed = self.redirect(redirect);
                match redirect {
                    IoRedirect::HereDocument(None | Some(0), _)
                    | IoRedirect::HereString(None | Some(0), _) => *input = fed,
                    IoRedirect::File(
                        None,
                        Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput,
                        _,
                    )
                    | IoRedirect::File(Some(0), ..) => *input = None,
                    _ => {}
                }
                None
            }
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Option<Word> {
        let (target, how) = match redirect {
            IoRedirect::HereString(_, text) => return Some(self.word(&text.value)),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                return Some(self.expanded_text(&document.doc.value));
            }
            IoRedirect::HereDocument(_, document) => {
                return Some(Word::literal(&document.doc.value));
            }
            IoRedirect::File(_, _, Target::Fd(_)) => return None,
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => {
                self.list(&subshell.list);
                return None;
            }
            IoRedirect::File(_, _, Target::Duplicate(target))
                if target.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') =>
            {
                return None;
            }
            IoRedirect::File(
                _,
                Kind::Read | Kind::DuplicateInput,
                Target::Filename(target) | Target::Duplicate(target),
            ) => (target, Use::RedirectedFrom),
            IoRedirect::File(_, _, Target::Filename(target) | Target::Duplicate(target))
            | IoRedirect::OutputAndError(target, _) => (target, Use::RedirectedTo),
        };
        let target = self.word(&target.value);
        self.use_file(&target, how);
        None
    }
}
