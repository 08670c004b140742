//! `rewrite-target`, which becomes filters only once the path that it applies to is known.

use super::{
    reader::Reader,
    variables::{self, Case, Scope},
};
use crate::{
    routing::{
        FieldName, TextMatch,
        filter::{Answer, Content, Edit, Filter, Replace},
        template::{Piece, Template, Test, Variable},
    },
    translate::resolve::ask::Ask,
};

pub struct Rewrite {
    target: Template,
    /// For the requests whose path it changes.
    prefix_header: Option<Filter>,
}

pub fn read(reader: &mut Reader<'_>, scope: &Scope) -> Option<Rewrite> {
    let target = reader.get("rewrite-target", |text| match text.contains('?') {
        true => Err("it cannot have a query".to_owned()),
        false => scope.template(text),
    })?;
    let prefix_header = reader.get("x-forwarded-prefix", |text| {
        let name = FieldName::parse("x-forwarded-prefix")?;
        Ok(Filter::RequestEdit(name, Edit::Set(scope.template(text)?)))
    });
    Some(Rewrite {
        target,
        prefix_header,
    })
}

impl Rewrite {
    /// ingress-nginx leaves a path alone that is its own target.
    pub fn changes(&self, path: &str) -> bool {
        self.target.as_text() != Some(path)
    }

    /// `pattern` has the groups that the target may name.
    pub fn add_to(&self, asks: &mut Vec<Ask>, pattern: &str) -> Result<(), String> {
        let expression = variables::start(pattern, Case::Ignored)?;
        let path = self.target.clone();
        if self.is_redirect() {
            let test = Test::that(Variable::Path, TextMatch::Expression(expression));
            let redirect = Answer {
                when: vec![test],
                status: 302,
                content: Content::LocationWithQuery(path),
            };
            asks.insert(0, Ask::Filter(redirect.into()));
            // Where the test fails, the request must not reach the backend as it is.
            asks.push(Ask::Filter(Answer::not_found().into()));
        } else {
            let replace = Box::new(Replace { expression, path });
            asks.push(Ask::Filter(Filter::Replace(replace)));
        }
        asks.extend(self.prefix_header.clone().map(Ask::Filter));
        Ok(())
    }

    fn is_redirect(&self) -> bool {
        let start = self.target.start();
        self.target.0.first() == Some(&Piece::Variable(Variable::Scheme))
            || start.starts_with("http://")
            || start.starts_with("https://")
    }
}
