//! A parsed expression.

use crate::{Kind, Node, Text, functions};

#[derive(Debug)]
pub enum Expr {
    Literal(Text),
    Number(f64),
    /// By the number that [`crate::Names`] gave it.
    Variable(usize),
    /// A core function.
    Call(&'static str, Vec<Expr>),
    /// A function of the host's, by the number that [`crate::Names`] gave it.
    HostCall(usize, Vec<Expr>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    Root,
    Context,
    Filter(Box<Expr>, Vec<Expr>),
    Path(Box<Expr>, Vec<Step>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Union,
}

#[derive(Debug)]
pub struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Expr>,
    /// Whether any of its predicates is.
    pub is_positional: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Namespace,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Test {
    Node,
    Text,
    Comment,
    Instruction(Option<String>),
    AnyName,
    Namespace(String),
    Name { namespace: String, local: String },
}

impl Step {
    pub fn new(axis: Axis, test: Test, predicates: Vec<Expr>) -> Self {
        let is_positional = predicates.iter().any(Expr::is_positional);
        Self { axis, test, predicates, is_positional }
    }

    /// What `//` stands for.
    pub fn is_any_depth(&self) -> bool {
        self.axis == Axis::DescendantOrSelf && self.test == Test::Node && self.predicates.is_empty()
    }

    pub fn accepts(&self, node: &Node) -> bool {
        let kind = node.kind();
        let is_principal = kind == Kind::Element || matches!(self.axis, Axis::Attribute | Axis::Namespace);
        match &self.test {
            Test::Node => true,
            Test::Text => kind == Kind::Text,
            Test::Comment => kind == Kind::Comment,
            Test::Instruction(target) => {
                kind == Kind::Instruction && target.as_ref().is_none_or(|target| *target == node.name().local)
            }
            Test::AnyName => is_principal,
            Test::Namespace(namespace) => is_principal && node.name().namespace == *namespace,
            Test::Name { namespace, local } => is_principal && node.name().is(namespace, local),
        }
    }
}

impl Expr {
    /// Whether, as a predicate, it may depend on where a node is among the others.
    pub(crate) fn is_positional(&self) -> bool {
        self.may_be_number() || self.reads_position()
    }

    fn may_be_number(&self) -> bool {
        use Operator::*;
        match self {
            Self::Number(_) | Self::Variable(_) | Self::HostCall(..) => true,
            Self::Call(name, _) => functions::gives_number(name),
            Self::Chain(_, rest) => matches!(rest[0].0, Add | Subtract | Multiply | Divide | Remainder),
            _ => false,
        }
    }

    fn reads_position(&self) -> bool {
        match self {
            Self::Call("position" | "last", _) => true,
            Self::Call(_, arguments) | Self::HostCall(_, arguments) => arguments.iter().any(Self::reads_position),
            Self::Chain(first, rest) => first.reads_position() || rest.iter().any(|(_, it)| it.reads_position()),
            Self::Filter(start, _) | Self::Path(start, _) => start.reads_position(),
            _ => false,
        }
    }
}
