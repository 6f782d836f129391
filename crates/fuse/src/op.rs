/// An operation on up to three numbers. Masks and integers are floats too: 0 and 1, whole numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Op {
    /// Gives every sample its own copy of a value that they share.
    Spread,
    Neg,
    Abs,
    Sqrt,
    Tanh,
    Exp,
    Sin,
    Cos,
    Floor,
    /// To the nearest whole number, ties to even.
    Round,
    Log,
    Log1p,
    Erf,
    Add,
    Sub,
    Mul,
    Div,
    Less,
    Equal,
    /// `max(a, b)` that keeps a NaN in `a`.
    AtLeast,
    /// `min(a, b)` that keeps a NaN in `a`.
    AtMost,
    Atan2,
    Pow,
    /// `a (1 − b²)`, with which a derivative passes a `tanh`; only the scheduler makes these.
    Slope,
    /// `b` where `a` is not zero, else `c`.
    Select,
    /// `c + a b`; only the scheduler makes these.
    MulAdd,
    /// `c − a b`; only the scheduler makes these.
    MulSub,
}

impl Op {
    pub fn arity(self) -> usize {
        1 + usize::from(self >= Self::Add) + usize::from(self >= Self::Select)
    }

    /// The definition of the operation; operands past its arity are ignored.
    #[inline]
    pub fn apply(self, a: f32, b: f32, c: f32) -> f32 {
        let choose = |first: bool, a, b| if first { a } else { b };
        match self {
            Self::Spread => a,
            Self::Neg => -a,
            Self::Abs => a.abs(),
            Self::Sqrt => a.sqrt(),
            Self::Tanh => a.tanh(),
            Self::Exp => a.exp(),
            Self::Sin => a.sin(),
            Self::Cos => a.cos(),
            Self::Floor => a.floor(),
            Self::Round => a.round_ties_even(),
            Self::Log => a.ln(),
            Self::Log1p => a.ln_1p(),
            Self::Erf => libm::erff(a),
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Less => f32::from(a < b),
            Self::Equal => f32::from(a == b),
            Self::AtLeast => choose(a < b, b, a),
            Self::AtMost => choose(b < a, b, a),
            Self::Atan2 => a.atan2(b),
            Self::Pow => a.powf(b),
            Self::Slope => a * (1.0 - b * b),
            Self::Select => choose(a != 0.0, b, c),
            Self::MulAdd => c + a * b,
            Self::MulSub => c - a * b,
        }
    }
}
