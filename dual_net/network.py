"""The policy/value network: a residual trunk and small heads. No weight depends on the board."""

from dual_net import layers
from dual_net.settings import NetworkSettings
from dual_net.spec import GameSpec, side_to_move
from dual_net.support.tf import Tensor, has_fast_bfloat16, tf, tf1

POOLING_INTERVAL = 3
SCORE_SCALE = 20.0


def residual_network(
    planes: Tensor, training: bool, settings: NetworkSettings
) -> dict[str, Tensor]:
    """Maps planes [B, H, W, P] to outputs for the player to move.

    `policy_logits` is [B, moves] and `value_logit` is [B]. A game that has such targets also gets
    the extra heads: `score`, [B], and `ownership_logits`, [B, H*W]. The trunk computes in the
    type of `planes`, and the heads in float32.
    """
    spec, width = settings.spec, settings.channels
    has_score = spec.has_score and settings.extra_heads
    scalars = _scalars(tf.cast(planes, tf.float32), spec)

    # With the batch inside, oneDNN gets a kernel's gradient wrong if the kernel is the taller.
    is_fast = planes.dtype == tf.bfloat16 and has_fast_bfloat16()
    layout = layers.Layout(batch_inside=is_fast and spec.height >= 3)

    def convolve(x: Tensor, name: str, kernel_size: int = 3) -> Tensor:
        x = layers.convolution(x, width, kernel_size, layout, name)
        return layers.batch_norm(x, training, f"{name}_norm")

    def pool(x: Tensor) -> Tensor:
        mean = tf.cast(layout.mean(x), tf.float32)
        return tf.concat([scalars, mean], axis=1)  # Channels last, where a wider network adds more.

    trunk = tf.nn.relu(convolve(layout.of_planes(planes[..., : spec.trunk_planes]), "stem"))
    for block in range(settings.blocks):
        x = tf.nn.relu(convolve(trunk, f"block{block}_a"))
        if block % POOLING_INTERVAL == 1:
            # The whole board biases each point, as in KataGo.
            bias = layers.dense(pool(x), width, f"block{block}_pool")
            x += layout.at_every_point(tf.cast(bias, x.dtype))
        trunk = tf.nn.relu(trunk + convolve(x, f"block{block}_b"))

    head = tf.nn.relu(convolve(trunk, "head", kernel_size=1))
    points = tf.reshape(tf.cast(head, tf.float32), [-1, width])
    policy = layout.by_position(_output(points, spec.moves_per_point, "policy"), spec.points)
    outputs = {}
    if spec.has_ownership and settings.extra_heads:
        outputs["ownership_logits"] = layout.by_position(
            _output(points, 1, "ownership"), spec.points
        )
    # A mean would drown out the one point that decides a game.
    peaks = tf.cast(layout.maximum(head, training), tf.float32)
    hidden = layers.dense(pool(head), 4 * width, "summary")
    hidden += layers.dense(peaks, 4 * width, "peaks", use_bias=False)
    # What belongs to no point: the extra moves, then the value, then any score.
    extra = spec.extra_moves
    summary = _output(tf.nn.relu(hidden), extra + 1 + has_score, "board")
    outputs["policy_logits"] = tf.concat([policy, summary[:, :extra]], axis=1) if extra else policy
    outputs["value_logit"] = summary[:, extra]
    if has_score:
        outputs["score"] = SCORE_SCALE * summary[:, extra + 1]
    return outputs


def _scalars(planes: Tensor, spec: GameSpec) -> Tensor:
    """[B, 1 + number planes]: which player is to move, and each number as that player sees it.

    They bypass the convolutions, whose eight-bit weights are too coarse for a number.
    """
    side = side_to_move(planes)
    numbers = [(planes[:, 0, 0, plane] - zero) / scale for plane, zero, scale in spec.number_planes]
    return tf.stack([side, *(side * number for number in numbers)], axis=1)


def _output(x: Tensor, units: int, name: str) -> Tensor:
    # Small weights make an untrained network play evenly instead of following noise.
    return layers.dense(x, units, name, initializer=tf1.random_normal_initializer(stddev=0.01))
