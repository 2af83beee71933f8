"""The methods of Cho, Choi and Yoo (2011) and Cho and Yoo (2015), and their baselines."""
