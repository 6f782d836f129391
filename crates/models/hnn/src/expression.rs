//! A formula in the state's columns, such as `q1^2 + p1^2`.

use burn::prelude::*;
use cotangent_core::ops::{columns, row};
use cotangent_core::state::System;

/// Bounds the depth of the recursion in parsing and evaluating.
const MAX_CHARACTERS: usize = 500;

type Unary = fn(Tensor<2>) -> Tensor<2>;
type Binary = fn(Tensor<2>, Tensor<2>) -> Tensor<2>;
/// A symbol and what it does.
type Operator = (char, Binary);

const PLUS: Operator = ('+', Tensor::add);

const FUNCTIONS: [(&str, Unary); 5] = [
    ("sin", Tensor::sin),
    ("cos", Tensor::cos),
    ("exp", Tensor::exp),
    ("log", Tensor::log),
    ("sqrt", Tensor::sqrt),
];

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    Number(f64),
    Column(usize),
    Power(Box<Self>, f64),
    Unary(Unary, Box<Self>),
    Binary(Operator, Box<[Self; 2]>),
}

impl Expression {
    /// Reads numbers, column names, `+ - * /`, `^` with a number, brackets and [`FUNCTIONS`].
    /// A name with other characters than letters, digits and `_.[]` stands in backquotes.
    pub fn parse(text: &str, system: &System) -> Result<Self, String> {
        if text.chars().count() > MAX_CHARACTERS {
            return Err(format!("is longer than {MAX_CHARACTERS} characters"));
        }
        let names = system.state_names().collect();
        let mut parser = Parser { rest: text, names, reads_state: false };
        let expression = parser.sum()?;
        if !parser.rest.trim().is_empty() {
            return Err(parser.expected("an operator"));
        }
        if !parser.reads_state {
            return Err("names no column of the state".into());
        }
        Ok(expression)
    }

    /// The value for each row of `state`, `[batch, 1]`.
    pub fn value(&self, state: &Tensor<2>) -> Tensor<2> {
        match self {
            Self::Number(number) => row(&[*number], state),
            Self::Column(index) => columns(state, *index..index + 1),
            Self::Power(base, exponent) => base.value(state).powf_scalar(*exponent),
            Self::Unary(function, argument) => function(argument.value(state)),
            Self::Binary((_, function), pair) => {
                function(pair[0].value(state), pair[1].value(state))
            }
        }
    }

    /// The same formula for states from which `datum` has been subtracted. In a term such as
    /// `q - 5e6` the two constants cancel here, before `f32` can round their difference away.
    pub fn measured_from(&self, datum: &[f64]) -> Self {
        let moved = |part: &Self| part.measured_from(datum);
        let column_plus = |index: usize, number: f64| {
            Self::Binary(PLUS, Box::new([Self::Column(index), Self::Number(datum[index] + number)]))
        };
        match self {
            Self::Number(_) => self.clone(),
            Self::Column(index) => column_plus(*index, 0.0),
            Self::Power(base, exponent) => Self::Power(Box::new(moved(base)), *exponent),
            Self::Unary(function, argument) => Self::Unary(*function, Box::new(moved(argument))),
            Self::Binary(operator, pair) => match (operator.0, &**pair) {
                ('+', &[Self::Column(index), Self::Number(number)]) => column_plus(index, number),
                ('-', &[Self::Column(index), Self::Number(number)]) => column_plus(index, -number),
                _ => Self::Binary(*operator, Box::new(pair.each_ref().map(moved))),
            },
        }
    }
}

type Parsed = Result<Expression, String>;

struct Parser<'a> {
    rest: &'a str,
    names: Vec<&'a str>,
    reads_state: bool,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Parsed {
        self.chain([PLUS, ('-', Tensor::sub)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        self.chain([('*', Tensor::mul), ('/', Tensor::div)], Self::power)
    }

    fn chain(&mut self, operators: [Operator; 2], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut left = operand(self)?;
        while let Some(operator) = operators.iter().find(|(symbol, _)| self.take(*symbol)) {
            left = Expression::Binary(*operator, Box::new([left, operand(self)?]));
        }
        Ok(left)
    }

    fn power(&mut self) -> Parsed {
        if self.take('-') {
            return Ok(Expression::Unary(Tensor::neg, Box::new(self.power()?)));
        }
        let base = self.atom()?;
        if !self.take('^') {
            return Ok(base);
        }
        let sign = if self.take('-') { -1.0 } else { 1.0 };
        let exponent = self.number().ok_or_else(|| self.expected("a number as the exponent"))?;
        Ok(Expression::Power(Box::new(base), sign * exponent))
    }

    fn atom(&mut self) -> Parsed {
        if self.take('(') {
            return self.bracketed();
        }
        if self.take('`') {
            let name = self.take_while(|c| c != '`');
            return if self.take('`') { self.column(name) } else { Err(self.expected("a \"`\"")) };
        }
        if let Some(number) = self.number() {
            return Ok(Expression::Number(number));
        }
        let name = self.take_while(|c| c.is_alphanumeric() || "_.[]".contains(c));
        if name.is_empty() {
            return Err(self.expected("a number, a column or a bracket"));
        }
        if !self.take('(') {
            return self.column(name);
        }
        let Some((_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let known = FUNCTIONS.map(|(known, _)| known).join(", ");
            return Err(format!("there is no function \"{name}\"; there are {known}"));
        };
        Ok(Expression::Unary(*function, Box::new(self.bracketed()?)))
    }

    fn bracketed(&mut self) -> Parsed {
        let inner = self.sum()?;
        if self.take(')') { Ok(inner) } else { Err(self.expected("a \")\"")) }
    }

    fn column(&mut self, name: &str) -> Parsed {
        self.reads_state = true;
        let index = self.names.iter().position(|known| *known == name);
        index.map(Expression::Column).ok_or_else(|| {
            format!("the state has no column \"{name}\"; it has {}", self.names.join(", "))
        })
    }

    /// The longest finite number that the rest starts with.
    fn number(&mut self) -> Option<f64> {
        let rest = self.rest.trim_start();
        rest.chars().next().filter(|first| first.is_ascii_digit() || *first == '.')?;
        let parse = |end| Some((rest.get(..end)?.parse::<f64>().ok()?, end));
        let (number, end) = (1..=rest.len()).rev().find_map(parse)?;
        (number as f32).is_finite().then(|| {
            self.rest = &rest[end..];
            number
        })
    }

    fn take(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at \"{rest}\""),
        }
    }
}
