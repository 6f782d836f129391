use differential_equations::ivp::IVP;
use differential_equations::methods::ExplicitRungeKutta;

use super::mechanism::Mechanism;

/// The longest span of one solver call, in s. The solver's step limit and stiffness alarm count
/// steps from the start of a call, so one long call would fail on a healthy motion.
const PIECE: f64 = 0.25;

/// The state after `seconds` with the ports held, or `None` if the solver cannot get there.
pub(super) fn flow(
    mechanism: &dyn Mechanism,
    state: &[f64],
    ports: &[f64],
    seconds: f64,
) -> Option<Vec<f64>> {
    if !state.iter().chain(ports).chain([&seconds]).all(|value| value.is_finite()) {
        return None;
    }
    let pieces = (seconds.abs() / PIECE).ceil();
    let span = seconds / pieces;
    // Time is measured in spans, so a backward or a very short flow is no special case.
    let field = |_: f64, state: &Vec<f64>, rate: &mut Vec<f64>| {
        mechanism.field(state, ports, rate);
        rate.iter_mut().for_each(|rate| *rate *= span);
    };
    let mut state = state.to_vec();
    for _ in 0..pieces as u64 {
        let tolerance = mechanism.tolerance();
        let method = ExplicitRungeKutta::dop853().rtol(tolerance).atol(tolerance).h0(1.0);
        let solution = IVP::ode_from_fn(field, 0.0, 1.0, state).method(method).solve().ok()?;
        state = solution.into_tuple().1.pop()?;
    }
    state.iter().all(|value| value.is_finite()).then_some(state)
}
