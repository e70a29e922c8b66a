"""The engines that run jobs. An engine knows no algorithm."""
