// Takes W samples through a stretch of steps. The carried values are c0, c1...
@compute @workgroup_size(LANES * W)
fn forward(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    let lane = thread / W;
    let own = thread % W;
    let place = 4u * lane + vec4u(0u, 1u, 2u, 3u);
    let work = work_of(own, group);
    let pick = picks[p.picks + work.sample];
    let first_step = p.first_step;
    let steps = p.steps;
    let zero = p.zero;
    let shows_outputs = p.shows_outputs != 0u && lane == 0u;

    $START
    if p.state_from != NONE {
        let mark = work.marks + p.state_from * CARRIED * W;
        $RESTORE
    }
    var step = 0u;
    loop {
        let t = first_step + step;
        let row = pick.y + min(t, pick.z - 1u) * INPUTS;
        let f = (work.tile * steps + step) * FRAME * W + own;
        let outputs = (work.tile * steps + step) * OUTPUTS * W + own;
        // A compiler must not move the weights into registers before the loop: they would spill.
        var u = work.uniforms + step * zero;
        $STEP
        step++;
        continuing { break if step >= steps; }
    }
    if p.state_to != NONE {
        let mark = work.marks + p.state_to * CARRIED * W;
        $SAVE
    }
}
