//! The record of what a rule tried to read and could not. It decides what is unchecked, and what
//! is fetched from a suite.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    /// A part of a package could not be read.
    Gap {
        package: String,
        cause: String,
        /// The files that it concerns. Empty if it may be any.
        paths: Vec<String>,
    },
    Package {
        unread: Rc<Unread>,
        /// While a likely package can be fetched, no other is.
        is_likely: bool,
        /// What a Contents index could be asked instead.
        question: Option<Rc<Question>>,
    },
}

/// A package whose contents are not available.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Unread {
    pub name: String,
    /// How to name it to the user.
    pub description: String,
    /// Set if a suite lists it.
    pub sha256: Option<String>,
    /// A suite was read, and lacks it.
    pub is_absent: bool,
}

/// File names or paths, as in [`crate::facts::FileIndex::asked`].
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Question {
    pub architecture: String,
    pub keys: Vec<String>,
}

/// The outcome of a search.
pub enum Answer<T> {
    Found(T),
    /// Everything that could hold it was read.
    Missing,
    Unknown,
}

#[derive(Default)]
pub struct Ledger {
    misses: RefCell<Vec<Miss>>,
    /// What could withdraw a finding. It is fetched, and leaves nothing unchecked.
    optional: RefCell<Vec<Miss>>,
    questions: RefCell<Vec<Question>>,
}

/// A result of [`Ledger::once`].
pub type Kept<T> = OnceCell<(T, Vec<Miss>)>;

/// All that was recorded for one rule and subject.
#[derive(Default)]
pub struct Account {
    pub misses: Vec<Miss>,
    pub optional: Vec<Miss>,
    /// For advice.
    pub questions: Vec<Question>,
}

impl Miss {
    /// The same in two worlds that lack the same thing.
    pub fn what(&self) -> (&str, &str) {
        match self {
            Miss::Gap { package, cause, .. } => (package, cause),
            Miss::Package { unread, .. } => {
                (&unread.name, unread.sha256.as_deref().unwrap_or_default())
            }
        }
    }
}

impl<T> Answer<T> {
    pub fn is_missing(&self) -> bool {
        matches!(self, Answer::Missing)
    }

    pub fn found(self) -> Option<T> {
        if let Answer::Found(found) = self { Some(found) } else { None }
    }
}

impl Ledger {
    pub fn record(&self, miss: Miss) {
        self.misses.borrow_mut().push(miss);
    }

    pub fn ask(&self, question: Question) {
        self.questions.borrow_mut().push(question);
    }

    /// The result of `read`, with all that it recorded.
    pub fn account<T>(&self, read: impl FnOnce() -> T) -> (T, Account) {
        let swap = |other: Account| Account {
            misses: self.misses.replace(other.misses),
            optional: self.optional.replace(other.optional),
            questions: self.questions.replace(other.questions),
        };
        let outer = swap(Account::default());
        (read(), swap(outer))
    }

    /// Runs `read` once. What it missed is recorded at each call.
    pub fn once<'m, T>(&self, kept: &'m Kept<T>, read: impl FnOnce() -> T) -> &'m T {
        let (value, misses) = kept.get_or_init(|| self.apart(read));
        self.misses.borrow_mut().extend(misses.iter().cloned());
        value
    }

    /// The result of `read`, with what it missed kept out of the record.
    pub fn apart<T>(&self, read: impl FnOnce() -> T) -> (T, Vec<Miss>) {
        let start = self.misses.borrow().len();
        let result = read();
        (result, self.misses.borrow_mut().split_off(start))
    }

    /// The result of `read` if it missed nothing. A claim that something is absent must rest on this.
    pub fn certain<T>(&self, read: impl FnOnce() -> T) -> Option<T> {
        let start = self.misses.borrow().len();
        Some(read()).filter(|_| self.misses.borrow().len() == start)
    }

    /// Once `search` has found something, what it missed on the way no longer matters.
    pub fn search<T>(&self, search: impl FnOnce() -> Option<T>) -> Answer<T> {
        match self.apart(search) {
            (Some(found), _) => Answer::Found(found),
            (None, misses) if misses.is_empty() => Answer::Missing,
            (None, misses) => {
                self.misses.borrow_mut().extend(misses);
                Answer::Unknown
            }
        }
    }

    /// Whether `test` holds or cannot be decided. It chooses what to judge, and records nothing.
    pub fn may_hold(&self, test: impl FnOnce() -> bool) -> bool {
        let (holds, misses) = self.apart(test);
        holds || !misses.is_empty()
    }

    /// For what no pass rests on, such as a detail of a message. What `read` misses is not fetched.
    pub fn unrecorded<T>(&self, read: impl FnOnce() -> T) -> T {
        self.apart(read).0
    }

    /// For what could withdraw a finding if it were known. What `read` misses is fetched, and
    /// leaves nothing unchecked.
    pub fn exemption(&self, read: impl FnOnce() -> bool) -> bool {
        let (holds, misses) = self.apart(read);
        self.optional.borrow_mut().extend(misses.into_iter().filter(|_| !holds));
        holds
    }
}
