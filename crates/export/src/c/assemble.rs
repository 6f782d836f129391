//! Turns programs into the tables that `source.c` runs, whose comments give the encoding.

use std::collections::HashMap;

use cotangent_fuse::program::{Function, Instruction, Operand, Program};

use crate::ExportError;

/// The numbers that start instructions. The functions in use follow from `FIRST_MAP`.
const END: usize = 0;
const SUM: usize = 1;
const DENSE: usize = 2;
const LOOKUP: usize = 3;
pub const FIRST_MAP: usize = 4;

/// What the programs of one file share.
#[derive(Default)]
pub struct Assembler {
    pub constants: Vec<f32>,
    /// Each function in use, with the number of its operands.
    pub functions: Vec<(Function, usize)>,
    /// The start of each run of constants, by its bits.
    starts: HashMap<Vec<u32>, usize>,
}

pub struct Assembled {
    /// The instructions that no seed reaches, and then the others, which can be run again.
    pub passes: [Vec<usize>; 2],
    /// The slots of the results.
    pub results: Vec<usize>,
    /// The length of the frame.
    pub slots: usize,
}

impl Assembler {
    pub fn assemble(&mut self, program: &Program) -> Result<Assembled, ExportError> {
        let slots = allocate(program);
        let (mut passes, mut defined) = ([Vec::new(), Vec::new()], program.arguments);
        for (index, instruction) in program.instructions.iter().enumerate() {
            let results = &slots[defined..][..program.width(instruction)];
            defined += results.len();
            let code = &mut passes[usize::from(index >= program.unseeded)];
            code.extend(self.encode(program, instruction, &slots, results)?);
        }
        passes.iter_mut().for_each(|code| code.push(END));
        let results = program.results.iter().map(|&value| slots[value]).collect();
        Ok(Assembled { passes, results, slots: slots.iter().max().map_or(0, |last| last + 1) })
    }

    fn encode(
        &mut self,
        program: &Program,
        instruction: &Instruction,
        slots: &[usize],
        results: &[usize],
    ) -> Result<Vec<usize>, ExportError> {
        let placed = |values: &[usize]| values.iter().map(|&v| slots[v]).collect::<Vec<_>>();
        // The start of the instruction, and what its items read, one after the other.
        let (mut code, reads) = match instruction {
            Instruction::Map { function, operands } => {
                let (mut constant_bits, mut reads) = (0, Vec::new());
                for (place, operand) in operands.iter().enumerate() {
                    constant_bits |= usize::from(matches!(operand, Operand::Constants(_))) << place;
                }
                for item in 0..results.len() {
                    reads.extend(operands.iter().map(|operand| match operand {
                        Operand::Values(values) => slots[values[item]],
                        Operand::Constants(constants) => self.store(&constants[item..=item]),
                    }));
                }
                (vec![self.map(*function, operands.len()), results.len(), constant_bits], reads)
            }
            Instruction::Sum { length, terms } => {
                (vec![SUM, results.len(), *length], placed(terms))
            }
            Instruction::Dense { matrix, inputs: reads }
            | Instruction::Lookup { matrix, indices: reads } => {
                let kind = if let Instruction::Dense { .. } = instruction { DENSE } else { LOOKUP };
                let matrix = &program.matrices[*matrix];
                let (count, start) = (results.len() / matrix.columns, self.store(&matrix.entries));
                (vec![kind, count, start, matrix.rows, matrix.columns], placed(reads))
            }
            other => return Err(ExportError::unsupported(other)),
        };
        let count = code[1];
        let items = reads.chunks(reads.len() / count).zip(results.chunks(results.len() / count));
        code.extend(items.flat_map(|(reads, results)| reads.iter().chain(results)));
        Ok(code)
    }

    /// The number that starts a map of this function.
    fn map(&mut self, function: Function, operands: usize) -> usize {
        let known = self.functions.iter().position(|(other, _)| *other == function);
        if known.is_none() {
            self.functions.push((function, operands));
        }
        FIRST_MAP + known.unwrap_or(self.functions.len() - 1)
    }

    /// Where these numbers start among the constants.
    fn store(&mut self, numbers: &[f32]) -> usize {
        *self.starts.entry(numbers.iter().map(|x| x.to_bits()).collect()).or_insert_with(|| {
            self.constants.extend(numbers);
            self.constants.len() - numbers.len()
        })
    }
}

/// The values that an instruction reads.
fn reads(instruction: &Instruction) -> Vec<usize> {
    match instruction {
        Instruction::Map { operands, .. } => (operands.iter())
            .flat_map(|operand| if let Operand::Values(all) = operand { &all[..] } else { &[] })
            .copied()
            .collect(),
        Instruction::Sum { terms: values, .. }
        | Instruction::Dense { inputs: values, .. }
        | Instruction::Lookup { indices: values, .. } => values.clone(),
        // The encoder refuses it.
        _ => Vec::new(),
    }
}

/// A slot for each value, which is free again after the instruction that last reads it. The
/// arguments, the results and what the second pass takes from the first keep theirs.
fn allocate(program: &Program) -> Vec<usize> {
    let kept = program.instructions.len();
    let (mut last, mut first_pass) = (vec![kept; program.arguments], 0);
    for (index, instruction) in program.instructions.iter().enumerate() {
        if index == program.unseeded {
            first_pass = last.len();
        }
        for value in reads(instruction) {
            last[value] = last[value].max(if value < first_pass { kept } else { index });
        }
        last.resize(last.len() + program.width(instruction), index);
    }
    program.results.iter().for_each(|&value| last[value] = kept);

    let mut slots: Vec<_> = (0..program.arguments).collect();
    let (mut free, mut fresh) = (Vec::new(), program.arguments..);
    let mut freed_after = vec![Vec::new(); kept + 1];
    for (index, instruction) in program.instructions.iter().enumerate() {
        for &last in &last[slots.len()..][..program.width(instruction)] {
            let slot = free.pop().or_else(|| fresh.next()).expect("the range has no end");
            freed_after[last].push(slot);
            slots.push(slot);
        }
        free.append(&mut freed_after[index]);
    }
    slots
}
