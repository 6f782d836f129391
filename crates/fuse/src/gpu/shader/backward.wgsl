// Sweeps back through the stretch. The adjoints of the carried values are c0, c1...
@compute @workgroup_size(LANES * W)
fn backward(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3u) {
    let lane = thread / W;
    let own = thread % W;
    let place = 4u * lane + vec4u(0u, 1u, 2u, 3u);
    let work = work_of(own, group);
    let pick = picks[p.picks + work.sample];
    let first_step = p.first_step;
    let steps = p.steps;
    let zero = p.zero;
    var aim = vec4u(NONE, NONE, bitcast<u32>(p.seed), 0u);
    if p.aims != NONE {
        aim = picks[p.aims + work.sample];
    }
    aim.z = select(aim.z, 0u, work.is_spare);

    $CLEAR
    if p.adjoint_from != NONE {
        let mark = work.marks + p.adjoint_from * CARRIED * W;
        $RESTORE
    }
    var left = steps;
    loop {
        let t = first_step + left - 1u;
        let row = pick.y + min(t, pick.z - 1u) * INPUTS;
        let f = (work.tile * steps + left - 1u) * FRAME * W + own;
        var u = work.uniforms + left * zero;
        $STEP
        left--;
        continuing { break if left == 0u; }
    }
    if p.adjoint_to != NONE {
        let mark = work.marks + p.adjoint_to * CARRIED * W;
        $SAVE
    }
}
