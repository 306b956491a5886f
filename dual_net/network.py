"""The policy/value network: a residual trunk and small heads. No weight depends on the board."""

from dual_net import features
from dual_net.settings import NetworkSettings
from dual_net.support.tf import Tensor, tf

layers = tf.keras.layers

POOLING_INTERVAL = 3
KOMI_SCALE = 15.0
SCORE_SCALE = 20.0


def residual_network(
    planes: Tensor, training: bool, settings: NetworkSettings
) -> dict[str, Tensor]:
    """Maps planes [B, N, N, P] to outputs for the player to move.

    `policy_logits` is [B, N*N + 1], `value_logit` and `score` are [B], and `ownership_logits`
    is [B, N*N]. The trunk computes in the type of `planes`, the heads in float32.
    """
    width = settings.channels
    scalars = _scalars(tf.cast(planes, tf.float32), settings)

    def convolve(x: Tensor, name: str, kernel_size: int = 3) -> Tensor:
        dtype = "mixed_bfloat16" if x.dtype == tf.bfloat16 else "float32"
        x = layers.Conv2D(
            width, kernel_size, padding="same", use_bias=False, dtype=dtype, name=name
        )(x)
        norm = layers.BatchNormalization(momentum=0.9, dtype=dtype, name=f"{name}_norm")
        return norm(x, training=training)

    def pool(x: Tensor) -> Tensor:
        mean = tf.cast(tf.reduce_mean(x, axis=[1, 2]), tf.float32)
        return tf.concat([scalars, mean], axis=1)  # Channels last, where a wider network adds more.

    trunk = tf.nn.relu(convolve(planes[..., : features.SPATIAL_PLANES[settings.features]], "stem"))
    for block in range(settings.blocks):
        x = tf.nn.relu(convolve(trunk, f"block{block}_a"))
        if block % POOLING_INTERVAL == 1:
            # The whole board biases each point, as in KataGo.
            bias = layers.Dense(width, name=f"block{block}_pool")(pool(x))
            x += tf.cast(tf.reshape(bias, [-1, 1, 1, width]), x.dtype)
        trunk = tf.nn.relu(trunk + convolve(x, f"block{block}_b"))

    head = tf.cast(tf.nn.relu(convolve(trunk, "head", kernel_size=1)), tf.float32)
    points = tf.reshape(head, [-1, width])
    policy = tf.reshape(_output(points, 1, "policy"), [-1, settings.board_size**2])
    ownership = tf.reshape(_output(points, 1, "ownership"), [-1, settings.board_size**2])
    # A mean would drown out the one point that decides a game.
    peaks = tf.reduce_max(tf.reshape(points, [-1, settings.board_size**2, width]), axis=1)
    hidden = layers.Dense(4 * width, name="summary")(pool(head))
    hidden += layers.Dense(4 * width, use_bias=False, name="peaks")(peaks)
    summary = _output(tf.nn.relu(hidden), 3, "board")
    return {
        "policy_logits": tf.concat([policy, summary[:, :1]], axis=1),
        "value_logit": summary[:, 1],
        "score": SCORE_SCALE * summary[:, 2],
        "ownership_logits": ownership,
    }


def _scalars(planes: Tensor, settings: NetworkSettings) -> Tensor:
    """[B, 2]: the mover's colour and the komi that the mover gives away.

    They bypass the convolutions, whose eight-bit weights are too coarse for half a point.
    """
    side = features.side_to_move(planes)
    if settings.features == features.AGZ:
        return side[:, None]
    komi = (planes[:, 0, 0, features.KOMI_PLANE] - features.KOMI_ZERO) / 2
    return tf.stack([side, side * komi / KOMI_SCALE], axis=1)


def _output(x: Tensor, units: int, name: str) -> Tensor:
    # Small weights make an untrained network play evenly instead of following noise.
    initializer = tf.keras.initializers.RandomNormal(stddev=0.01)
    return layers.Dense(units, kernel_initializer=initializer, name=name)(x)
