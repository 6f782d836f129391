// Clipping and AdamW. A member's store starts with its weights and its two moments. Then come the
// steps taken, the sum of their losses, whether a step has failed, a gap, and sums of squares.

@group(0) @binding(2) var<storage, read> picks: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> store: array<f32>;
@group(0) @binding(6) var<storage, read> sums: array<f32>;

var<workgroup> parts: array<f32, 256>;

// Tests the bits, as a driver may assume that no float is infinite or NaN.
fn is_finite(value: f32) -> bool {
    return (bitcast<u32>(value) & 0x7f800000u) != 0x7f800000u;
}

// Each workgroup sums the squares of its part of the gradient.
@compute @workgroup_size(256)
fn squares(
    @builtin(global_invocation_id) id: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let gradient = id.z * p.adjoint_pitch + p.gradient;
    var sum = 0f;
    for (var at = id.x; at < p.weights; at += 256u * p.count) {
        sum += sums[gradient + at] * sums[gradient + at];
    }
    parts[thread] = sum;
    for (var half = 128u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if thread < half {
            parts[thread] += parts[thread + half];
        }
    }
    if thread == 0u {
        store[id.z * p.store_pitch + 3u * p.weights + 4u + id.x / 256u] = parts[0];
    }
}

// Once a member's loss or gradient has not been finite, nothing of it changes any more.
@compute @workgroup_size(256)
fn update(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let weights = p.weights;
    let count = p.count;
    let gradient = id.z * p.adjoint_pitch + p.gradient;
    let own = id.z * p.store_pitch;
    let status = own + 3u * weights;
    var square = 0f;
    for (var part = 0u; part < count; part++) {
        square += store[status + 4u + part];
    }
    let loss = sums[gradient + weights];
    let is_good = is_finite(loss) && is_finite(square) && store[status + 2u] == 0f;
    if is_good {
        // The rate, the share that decay leaves, the largest norm and ε; then the bias corrections.
        let settings = bitcast<vec4f>(picks[p.picks + 2u * id.z]);
        let corrections = bitcast<vec4f>(picks[p.picks + 2u * id.z + 1u]);
        let norm = sqrt(square);
        let shrink = select(1f, settings.z / norm, settings.z > 0f && norm > settings.z);
        for (var index = id.x; index < weights; index += 256u * grid.x) {
            let slope = sums[gradient + index] * shrink;
            let at = own + index;
            let first = 0.9f * store[at + weights] + (1f - 0.9f) * slope;
            let second = 0.999f * store[at + 2u * weights] + (1f - 0.999f) * slope * slope;
            store[at + weights] = first;
            store[at + 2u * weights] = second;
            let change = first * corrections.x / (sqrt(second * corrections.y) + settings.w);
            store[at] = store[at] * settings.y - settings.x * change;
        }
    }
    if id.x == 0u {
        if is_good {
            store[status] += 1f;
            store[status + 1u] += loss;
        } else {
            store[status + 2u] = 1f;
        }
    }
}
