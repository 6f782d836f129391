// Work on the weights alone; `table.rs` describes the items. A dispatch runs either one level on
// many workgroups, or many levels on one. `rollout.wgsl` says why loops test at their end.

@group(0) @binding(1) var<storage, read> table: array<vec4u>;
@group(0) @binding(4) var<storage, read_write> store: array<f32>;
@group(0) @binding(6) var<storage, read_write> sums: array<f32>;

const SUM = 255u;
const NEGATED = 0x80000000u;

// The first floats of a member's store and of its adjoints.
struct Member {
    values: u32,
    adjoints: u32,
    goes_back: bool,
}

// The terms are store[a] × store[b] in the prologue, and store[a] × sums[b] in the epilogue.
fn term(pair: vec2u, member: Member) -> f32 {
    let factor = store[member.values + (pair.x & ~NEGATED)];
    var other: f32;
    if member.goes_back {
        other = sums[member.adjoints + pair.y];
    } else {
        other = store[member.values + pair.y];
    }
    return select(factor, -factor, pair.x >= NEGATED) * other;
}

fn evaluate(item: vec4u, member: Member) -> f32 {
    let op = item.x & 255u;
    let count = item.x >> 8u;
    if op != SUM {
        let at = member.values + vec3u(item.zw, count);
        return apply(op, store[at.x], store[at.y], store[at.z]);
    }
    var sum = 0f;
    if count > 0u {
        var at = 0u;
        loop {
            var pairs = item.zwzw;
            if count > 1u {
                pairs = table[item.z + at / 2u];
            }
            var both = term(pairs.xy, member);
            if at + 1u < count {
                both += term(pairs.zw, member);
            }
            sum += both;
            at += 2u;
            continuing { break if at >= count; }
        }
    }
    return sum;
}

@compute @workgroup_size(256)
fn levels(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    let member = Member(id.z * p.store_pitch, id.z * p.adjoint_pitch, p.goes_back != 0u);
    let end = p.first + p.count;
    var at = p.first;
    loop {
        let level = table[at].xy;
        var index = id.x;
        if index < level.y {
            loop {
                let item = table[level.x + index];
                let result = evaluate(item, member);
                if member.goes_back {
                    sums[member.adjoints + item.y] = result;
                } else {
                    store[member.values + item.y] = result;
                }
                index += 256u * grid.x;
                continuing { break if index >= level.y; }
            }
        }
        storageBarrier();
        at++;
        continuing { break if at >= end; }
    }
}
