"""From joint angles to torques, energy and ground forces, and what is written about them."""
