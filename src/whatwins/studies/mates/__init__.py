"""The quickest wins, and how often they happen."""
