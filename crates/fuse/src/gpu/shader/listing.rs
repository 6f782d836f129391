//! Statements in running order, and the barriers and workgroup memory that go between them.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::ops::Range;

use super::Shape;

/// A load starts before the last dense layer that is at most this many statements earlier, so
/// that its wait is over when it is needed.
const LOOK_AHEAD: usize = 48;

/// A pack that goes to workgroup memory.
pub(super) struct Share {
    pub pack: usize,
    pub lanes: usize,
    pub value: String,
}

#[derive(Default)]
pub(super) struct Statement {
    /// Reads of device memory that depend on nothing in this pass.
    pub loads: String,
    /// The packs that it reads from workgroup memory.
    pub reads: Vec<usize>,
    pub text: String,
    pub is_dense: bool,
    pub shares: Vec<Share>,
    /// Writes to the frame.
    pub stores: String,
}

#[derive(Default)]
pub(super) struct Listing {
    pub statements: Vec<Statement>,
    /// The statement that is being written.
    pub next: Statement,
    /// About how many instructions a thread runs in a step, and its turns through loops.
    pub instructions: usize,
    pub turns: usize,
}

/// One direction of a step as text.
#[derive(Default)]
pub(super) struct Pass {
    pub text: String,
    pub barriers: usize,
    /// The quads of workgroup memory that a sample needs.
    pub shared_quads: usize,
}

impl Listing {
    /// Adds a line, which takes about so many instructions, to the next statement.
    pub fn line(&mut self, instructions: usize, text: impl std::fmt::Display) {
        self.instructions += instructions;
        writeln!(self.next.text, "{text}").expect("strings grow");
    }

    /// Ends the statement, and gives its number.
    pub fn end(&mut self) -> usize {
        self.statements.push(std::mem::take(&mut self.next));
        self.statements.len() - 1
    }

    /// Joins some statements. A barrier stands where a pack is read that was shared since the last
    /// barrier, and the memory of a pack is free from the first barrier after its last reader.
    pub fn pass(&mut self, range: Range<usize>, shape: Shape) -> Pass {
        let statements = &mut self.statements[range];
        hoist_loads(statements);
        let readers = statements.iter().enumerate();
        let last_reader: HashMap<_, _> =
            readers.flat_map(|(at, each)| each.reads.iter().map(move |&pack| (pack, at))).collect();
        let (mut pass, mut fresh) = (Pass::default(), Vec::new());
        // The first quad of each shared pack, with its end and the pack.
        let mut taken = BTreeMap::<usize, (usize, usize)>::new();
        for (at, statement) in statements.iter().enumerate() {
            if statement.reads.iter().any(|pack| fresh.contains(pack)) {
                pass.barrier();
                fresh.clear();
                taken.retain(|_, (_, pack)| last_reader[pack] >= at);
            }
            pass.text.extend([&statement.loads[..], &statement.text]);
            for Share { pack, lanes, value } in &statement.shares {
                let mut first = 0;
                for (&start, &(end, _)) in &taken {
                    if first + lanes <= start {
                        break;
                    }
                    first = end;
                }
                taken.insert(first, (first + lanes, *pack));
                pass.shared_quads = pass.shared_quads.max(first + lanes);
                fresh.push(*pack);
                writeln!(pass.text, "let s{pack} = own + {first}u * W;").expect("strings grow");
                let write = format_args!("exchange[s{pack} + lane * W] = {value};");
                pass.text.push_str(&shape.only(*lanes, write));
            }
            pass.text.push_str(&statement.stores);
        }
        if !taken.is_empty() {
            // The next step writes to the same memory.
            pass.barrier();
        }
        pass
    }
}

impl Pass {
    fn barrier(&mut self) {
        // A compiler must not keep weights in registers until a layer is used again: they would spill.
        self.text.push_str("workgroupBarrier();\nu += zero;\n");
        self.barriers += 1;
    }
}

fn hoist_loads(statements: &mut [Statement]) {
    let mut last_dense = None;
    for at in 0..statements.len() {
        if let Some(dense) = last_dense.filter(|dense| at - dense <= LOOK_AHEAD) {
            let loads = std::mem::take(&mut statements[at].loads);
            let earlier: &mut Statement = &mut statements[dense];
            earlier.loads.push_str(&loads);
        }
        if statements[at].is_dense {
            last_dense = Some(at);
        }
    }
}
