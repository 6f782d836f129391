// Adds JᵀJ for some rows J to a sum. A thread takes a square of 4 × 4 entries on or under the
// diagonal. The squares are stored row by row.
//
// Levenberg–Marquardt needs more digits than f32 has. Each sum is therefore a pair of floats, of
// which the second holds what the first has lost to rounding.

@group(0) @binding(6) var<storage, read> sums: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> found: array<vec4f>;

// Hides a value's origin. A driver would otherwise simplify the rounding error to zero.
fn opaque(value: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(value) | vec4u(p.zero));
}

// Knuth's two-sum.
fn added(pair: mat2x4f, value: vec4f) -> mat2x4f {
    let sum = opaque(pair[0] + value);
    let taken = opaque(sum - pair[0]);
    return mat2x4f(sum, pair[1] + (opaque(pair[0] - opaque(sum - taken)) + opaque(value - taken)));
}

fn pair_at(at: u32) -> mat2x4f {
    if p.adds == 0u {
        return mat2x4f();
    }
    return mat2x4f(found[at], found[at + 1u]);
}

fn put(at: u32, pair: mat2x4f) {
    found[at] = pair[0];
    found[at + 1u] = pair[1];
}

@compute @workgroup_size(16, 16)
fn gram(@builtin(global_invocation_id) id: vec3u) {
    if id.x > id.y || 4u * id.y >= p.weights {
        return;
    }
    let at = 8u * (id.y * (id.y + 1u) / 2u + id.x);
    var a = pair_at(at);
    var b = pair_at(at + 2u);
    var c = pair_at(at + 4u);
    var d = pair_at(at + 6u);
    for (var first = 0u; first < p.count; first += 16u) {
        var block = mat4x4f();
        for (var index = first; index < min(first + 16u, p.count); index++) {
            let row = (index * p.adjoint_pitch + p.gradient) / 4u;
            let left = sums[row + id.y];
            let right = sums[row + id.x];
            block += outer(left, right);
        }
        a = added(a, block[0]);
        b = added(b, block[1]);
        c = added(c, block[2]);
        d = added(d, block[3]);
    }
    put(at, a);
    put(at + 2u, b);
    put(at + 4u, c);
    put(at + 6u, d);
}
