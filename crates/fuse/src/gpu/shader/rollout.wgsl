// What both passes share. `rollout.rs` puts the sizes in front, and fills in the words with a
// dollar sign.
//
// Loops test their condition at the end. A driver that runs threads under masks, as software drivers
// do, would go through the body of a `for` loop once more with all threads masked.

@group(0) @binding(2) var<storage, read> picks: array<vec4u>;
@group(0) @binding(3) var<storage, read> data: array<f32>;
@group(0) @binding(4) var<storage, read> store: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> frames: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> found: array<vec4f>;

var<workgroup> exchange: array<vec4f, SHARED * W>;

// A pick holds the places of a sample's start values and first inputs, its number of steps, and its
// number of start values, after which zeros follow.
fn start(quad: u32, pick: vec4u) -> vec4f {
    let wanted = 4u * quad + vec4u(0u, 1u, 2u, 3u);
    let at = pick.x + min(wanted, vec4u(pick.w - 1u));
    let values = vec4f(data[at.x], data[at.y], data[at.z], data[at.w]);
    return select(vec4f(), values, wanted < vec4u(pick.w));
}

fn inputs_at(row: u32, columns: vec4u) -> vec4f {
    let at = row + min(columns, vec4u(max(INPUTS, 1u) - 1u));
    return vec4f(data[at.x], data[at.y], data[at.z], data[at.w]);
}

fn last_input(logged: f32, t: u32, pick: vec4u) -> f32 {
    let weight = select(0f, select(p.other_weight, p.first_weight, t == 0u), t < pick.z);
    return select(logged, weight, p.weighs_steps != 0u);
}

// An aim holds the step and the output that a sample differentiates, or NONE for all, and its seed.
fn seed_of(output: u32, t: u32, aim: vec4u) -> f32 {
    return select(0f, bitcast<f32>(aim.z), aim.x == NONE || (aim.x == t && aim.y == output));
}

// Adds some quads of inputs times their rows of a matrix. The callers add a zero that the driver
// does not know to `quads`, so that it cannot unroll the loop and the shader stays short.
fn rows(start: vec4f, inputs: u32, weights: u32, stride: u32, quads: u32) -> vec4f {
    var sum = start;
    var quad = 0u;
    var at = weights;
    loop {
        let x = exchange[inputs + quad * W];
        sum += x.x * store[at];
        sum += x.y * store[at + stride];
        sum += x.z * store[at + 2u * stride];
        sum += x.w * store[at + 3u * stride];
        at += 4u * stride;
        quad++;
        continuing { break if quad >= quads; }
    }
    return sum;
}

// The same with fewer loads in its text, for a driver whose compiler is slow at those.
fn single_rows(start: vec4f, inputs: u32, weights: u32, stride: u32, quads: u32) -> vec4f {
    var sum = start;
    var quad = 0u;
    var at = weights;
    loop {
        var x = exchange[inputs + quad * W];
        let end = at + 4u * stride;
        loop {
            sum += x.x * store[at];
            x = x.yzwx;
            at += stride;
            continuing { break if at >= end; }
        }
        quad++;
        continuing { break if quad >= quads; }
    }
    return sum;
}

// What a thread works on. Spare samples repeat the last, with no weight in the loss.
struct Work {
    is_spare: bool,
    sample: u32,
    tile: u32,
    // The first quads of its marks and of its member's uniforms.
    marks: u32,
    uniforms: u32,
}

fn work_of(own: u32, group: vec3u) -> Work {
    let index = group.x * W + own;
    let tile = group.z * p.tiles + group.x;
    return Work(
        index >= p.samples,
        group.z * p.samples + min(index, p.samples - 1u),
        tile,
        p.marks + tile * p.mark_count * CARRIED * W + own,
        (group.z * p.store_pitch + p.packed) / 4u,
    );
}

