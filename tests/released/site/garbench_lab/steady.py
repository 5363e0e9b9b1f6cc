from garbench_builtin.methods.fbgan import Fbgan


class Steady(Fbgan):
    name = "steady"
    version = 3

    class Options(Fbgan.Options):
        gain: float = 0.8

    def reals(self, n):
        return self.options.gain * super().reals(n)
