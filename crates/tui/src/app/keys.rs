//! Decides whom a key is for: a dialog, an approval, the session or the composer.

use std::time::Instant;

use belay_protocol::Level;

use super::question::Pressed;
use super::{Action, App, Control};
use crate::composer::{Query, Typed};
use crate::dialog::{Choice, best_matches};
use crate::flow::COMMANDS;
use crate::terminal::{Input, Key};

const AGAIN_TO_QUIT: &str = "press it again to quit";

impl App {
    pub fn input(&mut self, input: Input, now: Instant) {
        let text = matches!(input, Input::Key(Key::Char(_)) | Input::Paste(_));
        self.dialogs.pop_if(|dialog| text && dialog.yields_to_typing());
        match input {
            Input::Focus(focused) => self.focused = focused,
            Input::Key(Key::Ctrl('z')) => self.controls.push(Control::Suspend),
            Input::Key(key) => match self.dialogs.pop() {
                Some(dialog) => {
                    self.dialogs.extend(dialog.key(key));
                    self.hold_question(now);
                }
                None => self.key(key, now),
            },
            Input::Paste(text) => {
                self.hold_question(now);
                if let Some(dialog) = self.dialogs.last_mut() {
                    dialog.paste(&text);
                } else if let Err(refusal) = self.composer.paste(&text) {
                    self.transcript.notice(Level::Error, &refusal);
                }
            }
        }
    }

    fn hold_question(&mut self, now: Instant) {
        self.question.iter_mut().for_each(|question| question.hold(now));
    }

    fn key(&mut self, key: Key, now: Instant) {
        let again = self.hint.take() == Some(AGAIN_TO_QUIT);
        if self.question_key(key, now) {
            return;
        }
        let empty = self.composer.text().is_empty();
        let last_queued = self.session.as_ref().and_then(|session| session.queued.last());
        match key {
            Key::Esc if self.composer.has_popup() => self.composer.close_popup(),
            Key::Ctrl('c') if !empty => self.composer.set(""),
            Key::Ctrl('c' | 'd') if again => self.controls.push(Control::Quit),
            Key::Esc if self.busy() => self.actions.push(Action::Cancel),
            Key::Ctrl('d') if empty && !self.busy() && self.running_jobs().count() == 0 => {
                self.controls.push(Control::Quit);
            }
            Key::Ctrl('c' | 'd') if empty => {
                self.hint = Some(AGAIN_TO_QUIT);
                self.actions
                    .extend((key == Key::Ctrl('c') && self.busy()).then_some(Action::Cancel));
            }
            Key::Up if empty && let Some(queued) = last_queued => {
                let (turn_id, text) = (queued.turn_id, queued.text.clone());
                self.actions.push(Action::Withdraw { turn_id, text });
            }
            Key::BackTab => self.actions.push(Action::NextMode),
            Key::Ctrl('o') => self.actions.push(Action::OpenDetails),
            Key::Ctrl('r') => self.actions.push(Action::SearchHistory),
            Key::Ctrl('g') => self.controls.push(Control::Edit),
            Key::Ctrl('l') => self.controls.push(Control::Clear),
            _ => self.composer_key(key),
        }
    }

    /// True when the approval took the key.
    fn question_key(&mut self, key: Key, now: Instant) -> bool {
        let Some(question) = &mut self.question else { return false };
        if self.composer.has_popup() {
            question.hold(now);
            return false;
        }
        match question.key(key, self.composer.text(), now) {
            Pressed::ForComposer => return false,
            Pressed::Handled => {}
            Pressed::Answered(answer) => {
                if question.used_draft() {
                    self.composer.set("");
                }
                self.actions.push(Action::Respond(question.id, answer));
                self.question = None;
            }
        }
        true
    }

    fn composer_key(&mut self, key: Key) {
        let before = self.composer.query.clone();
        let steer = match self.composer.key(key, self.width) {
            Typed::Submit => self.in_turn(),
            Typed::Queue if self.in_turn() => false,
            Typed::Queue => return,
            Typed::Edited if self.composer.query == before => return,
            Typed::Edited => return self.complete(),
        };
        if !self.composer.text().trim().is_empty() {
            self.actions.push(Action::Submit { text: self.composer.take(), steer });
        }
    }

    fn complete(&mut self) {
        match self.composer.query.clone() {
            Some(Query::Command(typed)) => {
                let skills = self.workspace.iter().flat_map(|workspace| &workspace.skills);
                let skills = skills.map(|skill| (skill.name.as_str(), skill.description.as_str()));
                let commands = COMMANDS.iter().map(|command| (command.name, command.about));
                let all: Vec<(&str, &str)> = commands.chain(skills).collect();
                let best = best_matches(&typed, all.iter().map(|(name, _)| name)).into_iter();
                let choices =
                    best.map(|index| Choice::new(format!("/{}", all[index].0), all[index].1));
                self.composer.offer(Query::Command(typed), choices.collect());
            }
            Some(Query::File(_)) if !self.completing => {
                self.completing = true;
                self.actions.push(Action::CompleteFiles);
            }
            _ => {}
        }
    }
}
