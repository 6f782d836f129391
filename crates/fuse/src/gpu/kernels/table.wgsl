// Work on the weights alone; `table.rs` describes the items. A dispatch runs either one level on
// many workgroups, or many levels on one.

@group(0) @binding(1) var<storage, read> table: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> store: array<f32>;
@group(0) @binding(6) var<storage, read_write> sums: array<f32>;

const SUM = 255u;
const NEGATED = 0x80000000u;

// The terms are store[a] × store[b] in the prologue, and store[a] × sums[b] in the epilogue.
fn term(pair: vec2u, values: u32, adjoints: u32) -> f32 {
    let factor = store[values + (pair.x & ~NEGATED)];
    var other: f32;
    if p.goes_back == 0u {
        other = store[values + pair.y];
    } else {
        other = sums[adjoints + pair.y];
    }
    return select(factor, -factor, pair.x >= NEGATED) * other;
}

fn evaluate(item: vec4u, values: u32, adjoints: u32) -> f32 {
    let op = item.x & 255u;
    let count = item.x >> 8u;
    if op != SUM {
        return apply(op, store[values + item.z], store[values + item.w], store[values + count]);
    }
    if count == 1u {
        return term(item.zw, values, adjoints);
    }
    var sum = 0f;
    for (var at = 0u; at < count; at += 2u) {
        let pairs = table[item.z + at / 2u];
        let second = term(pairs.zw, values, adjoints);
        sum += term(pairs.xy, values, adjoints) + select(0f, second, at + 1u < count);
    }
    return sum;
}

@compute @workgroup_size(256)
fn levels(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let values = id.z * p.store_pitch;
    let adjoints = id.z * p.adjoint_pitch;
    for (var at = 0u; at < p.count; at++) {
        let level = table[p.first + at];
        for (var index = id.x; index < level.y; index += 256u * grid.x) {
            let item = table[level.x + index];
            let result = evaluate(item, values, adjoints);
            if p.goes_back == 0u {
                store[values + item.y] = result;
            } else {
                sums[adjoints + item.y] = result;
            }
        }
        storageBarrier();
    }
}
